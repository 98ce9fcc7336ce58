package io.icewake.mysql.decode;

import io.icewake.mysql.catalog.ForeignKeyGraph;
import io.icewake.mysql.types.MysqlCharsets;
import io.icewake.mysql.types.MysqlConverter;
import io.icewake.mysql.types.TableMap;
import io.icewake.source.ForeignKey;
import io.icewake.source.ForeignKeyDecoder.ParentChange;
import io.icewake.source.LogEvent;
import io.icewake.source.RejectedValue;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads the values that one foreign key refers to in the parent's rows. */
final class ParentKeyReader {
  private final ForeignKeyGraph.Link link;
  private final int[] positions;
  private final MysqlConverter[] converters;
  private String layoutText = "";
  private @Nullable TableMap layout;

  /** Takes the names of all the parent's columns. */
  ParentKeyReader(ForeignKeyGraph.Link link, List<String> columns, MysqlCharsets charsets) {
    this.link = link;
    positions = link.key().parentColumns().stream().mapToInt(columns::indexOf).toArray();
    // As columns of a key, so that a zero date is not taken for a null.
    converters =
        MysqlConverter.of(
            link.types(), IntStream.range(0, positions.length).boxed().toList(), charsets);
  }

  /** Adds the row's change, if the key acts on it. */
  void decode(LogEvent.Row row, List<ParentChange> changes) {
    ForeignKey key = link.key();
    boolean deleted = row.operation() == LogEvent.Operation.DELETE;
    if (link.types().isEmpty()) {
      // An update may stand for a delete here.
      add(changes, new ParentChange(key, true, null, null));
      add(changes, new ParentChange(key, false, null, null));
      return;
    }
    if (key.action(deleted) == ForeignKey.Action.NO_ACTION) {
      return;
    }
    TableMap rows = layout(row.layout());
    if (rows == null) {
      changes.add(new ParentChange(key, deleted, null, null));
      return;
    }
    @Nullable Object[] before = values(rows, row.before());
    @Nullable Object[] after = deleted ? null : values(rows, row.after());
    if (Arrays.asList(before).contains(null) || Arrays.equals(before, after)) {
      return;
    }
    boolean exact = isExact(before) && (after == null || isExact(after));
    changes.add(new ParentChange(key, deleted, exact ? before : null, exact ? after : null));
  }

  private static void add(List<ParentChange> changes, ParentChange change) {
    if (change.key().action(change.deleted()) != ForeignKey.Action.NO_ACTION) {
      changes.add(change);
    }
  }

  private static boolean isExact(@Nullable Object[] values) {
    return Arrays.stream(values).noneMatch(RejectedValue.class::isInstance);
  }

  /** Null if the rows do not have the referenced columns where they should be. */
  private @Nullable TableMap layout(String text) {
    if (!text.equals(layoutText)) {
      TableMap parsed = TableMap.parse(text);
      boolean fits =
          IntStream.range(0, positions.length)
              .allMatch(i -> parsed.matches(positions[i], link.types().get(i)));
      layoutText = text;
      layout = fits ? parsed : null;
    }
    return layout;
  }

  private @Nullable Object[] values(TableMap rows, @Nullable Object @Nullable [] image) {
    ByteBuffer bytes = (ByteBuffer) Objects.requireNonNull(Objects.requireNonNull(image)[0]);
    @Nullable Object[] values = new Object[positions.length];
    for (int i = 0; i < values.length; i++) {
      values[i] =
          rows.values(bytes, new int[] {positions[i]}, new MysqlConverter[] {converters[i]})[0];
    }
    return values;
  }
}
