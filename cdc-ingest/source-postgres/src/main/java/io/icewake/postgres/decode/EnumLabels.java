package io.icewake.postgres.decode;

import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.types.TextConverter;
import io.icewake.postgres.wal.PgOutputRow;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The labels that the catalog has for a table's enum columns, and for its arrays of them. */
final class EnumLabels {
  private record Column(int index, TextConverter converter, Set<Integer> hashes) {}

  private final List<Column> columns = new ArrayList<>();

  EnumLabels(PostgresDetails details) {
    List<PgAttribute> attributes = details.columns().attributes();
    for (int i = 0; i < attributes.size(); i++) {
      List<Integer> hashes = details.catalog().labels().get(attributes.get(i).typeOid());
      if (hashes != null) {
        TextConverter converter =
            new TextConverter(details.stored().type(attributes.get(i)), false);
        columns.add(new Column(i, converter, new HashSet<>(hashes)));
      }
    }
  }

  /** Returns whether the old or the new row has a label that was unknown until now. */
  boolean learn(PgOutputRow change) {
    boolean inOld = learn(change.before());
    return learn(change.after()) || inOld;
  }

  private boolean learn(@Nullable Object @Nullable [] row) {
    if (row == null) {
      return false;
    }
    boolean unknown = false;
    for (int i = 0; i < columns.size(); i++) {
      Column column = columns.get(i);
      Object value =
          row[column.index] instanceof String text ? column.converter.convert(text) : null;
      unknown |= learn(value, column.hashes);
    }
    return unknown;
  }

  private static boolean learn(@Nullable Object value, Set<Integer> hashes) {
    boolean unknown = value instanceof String label && hashes.add(label.hashCode());
    if (value instanceof List<?> labels) {
      for (Object label : labels) {
        unknown |= learn(label, hashes);
      }
    }
    return unknown;
  }
}
