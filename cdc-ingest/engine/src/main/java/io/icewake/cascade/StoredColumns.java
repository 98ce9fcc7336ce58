package io.icewake.cascade;

import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What a table's stored rows show of its source's columns.
 *
 * @param plain for each stored column, the source's name in lower case; empty if it is hashed
 */
record StoredColumns(List<String> plain) {
  static StoredColumns of(TableShape source, TableShape stored) {
    List<String> plain = new ArrayList<>();
    for (Column column : stored.columns()) {
      plain.add(
          source.columns().stream()
              .filter(one -> one.id() == column.id())
              .map(one -> one.name().toLowerCase(Locale.ROOT))
              .findFirst()
              .orElse(""));
    }
    return new StoredColumns(plain);
  }

  /** Where the stored rows have these columns; null unless they have them all as they are. */
  int @Nullable [] positions(List<String> names) {
    return plain.containsAll(names) ? names.stream().mapToInt(plain::indexOf).toArray() : null;
  }
}
