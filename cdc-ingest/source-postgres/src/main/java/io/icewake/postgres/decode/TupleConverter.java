package io.icewake.postgres.decode;

import static java.util.Objects.requireNonNull;

import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.types.ClampedKeys;
import io.icewake.postgres.types.TextConverter;
import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.source.RejectedValue;
import io.icewake.writer.RowChange;
import io.icewake.writer.Unchanged;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Converts pgoutput's tuples while the columns stay the same. One thread uses it at a time. */
final class TupleConverter {
  private final TextConverter[] converters;
  private final ClampedKeys clamped;
  private final int[] key;

  /** Long enough for any number or time that has an Iceberg type. */
  private final byte[] scratch = new byte[64];

  TupleConverter(PostgresDetails details) {
    this.converters = details.converters();
    this.clamped = details.clampedKeys();
    this.key = details.shape().key().stream().mapToInt(index -> index).toArray();
  }

  RowChange convert(PgOutputRow row) {
    @Nullable Object[] before = row.before();
    return switch (row.operation()) {
      case INSERT -> new RowChange.Insert(whole(requireNonNull(row.after()), null));
      case DELETE -> new RowChange.Delete(whole(requireNonNull(before), null));
      case UPDATE -> update(before, whole(requireNonNull(row.after()), before));
    };
  }

  /** The row that an insert or an update leaves. */
  @Nullable Object[] newRow(PgOutputRow row) {
    return whole(requireNonNull(row.after()), row.before());
  }

  /** The row of a converted change, if the change gives it a key that it did not have. */
  @Nullable Object @Nullable [] withNewKey(RowChange change) {
    if (change instanceof RowChange.Update update) {
      @Nullable Object[] before = update.before();
      for (int i = 0; before != null && i < key.length; i++) {
        if (!Objects.equals(before[key[i]], update.row()[key[i]])) {
          return update.row();
        }
      }
    }
    return change instanceof RowChange.Insert insert ? insert.row() : null;
  }

  boolean isClamped(@Nullable Object[] row) {
    return clamped.mayCollide(row);
  }

  private RowChange update(@Nullable Object @Nullable [] before, @Nullable Object[] row) {
    for (int column : key) {
      if (row[column] == Unchanged.VALUE) {
        row[column] = new RejectedValue("", "the log left out a large key value");
      }
    }
    if (before == null) {
      return new RowChange.Update(null, row);
    }
    return new RowChange.Update(key.length == 0 ? whole(before, null) : keyOnly(before), row);
  }

  /** An unchanged value is never null, so a null in the old row only means that it was not sent. */
  private @Nullable Object[] whole(@Nullable Object[] values, @Nullable Object @Nullable [] old) {
    if (values.length != converters.length) {
      throw new IllegalStateException(
          "A row has " + values.length + " values for " + converters.length + " columns");
    }
    @Nullable Object[] row = new Object[values.length];
    for (int i = 0; i < row.length; i++) {
      Object value = values[i];
      if (value == Unchanged.VALUE && old != null && old[i] != null) {
        value = old[i];
      }
      row[i] = value(i, value);
    }
    return row;
  }

  private @Nullable Object[] keyOnly(@Nullable Object[] values) {
    @Nullable Object[] row = new Object[converters.length];
    for (int column : key) {
      row[column] = value(column, values[column]);
    }
    return row;
  }

  private @Nullable Object value(int column, @Nullable Object logged) {
    return logged instanceof String text ? converters[column].convert(text, scratch) : logged;
  }
}
