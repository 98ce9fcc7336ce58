package io.icewake.state;

import io.icewake.source.TableName;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a mirrored table came by its name at the source. It keeps its Iceberg table, and the settings
 * for its earlier names.
 *
 * @param earlier the first of them first
 * @param times for each of them, when the table was seen to have left it
 */
public record TableRename(List<TableName> earlier, List<Instant> times) {
  /** With one more name that the table has left. */
  TableRename leaving(TableName name, Instant time) {
    return new TableRename(
        Stream.concat(earlier.stream(), Stream.of(name)).toList(),
        Stream.concat(times.stream(), Stream.of(time)).toList());
  }

  /** What is left once the mirror has this name: all, unless it is an earlier one. */
  @Nullable TableRename before(TableName name) {
    int end = earlier.contains(name) ? earlier.indexOf(name) : earlier.size();
    return end == 0 ? null : new TableRename(earlier.subList(0, end), times.subList(0, end));
  }
}
