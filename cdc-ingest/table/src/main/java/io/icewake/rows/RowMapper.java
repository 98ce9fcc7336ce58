package io.icewake.rows;

import static java.util.Objects.requireNonNull;

import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.source.KeyCheck;
import io.icewake.source.RejectedValue;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import io.icewake.writer.Unchanged;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Turns a source's rows of one shape into the rows that are stored. For use by one thread. */
public final class RowMapper {
  private final TableRules rules;
  private final List<Column> sourceColumns;
  private final TableShape shape;
  private final int[] sources;
  private final boolean[] hashed;
  private final @Nullable KeyedHash hash;
  private final Rejections rejections;

  /** Hears of each value that was stored as null because its column could not hold it. */
  public interface Rejections {
    void add(String key, String column, RejectedValue value, long sourceTimeMicros);
  }

  /** Maps rows of the source's shape, as {@link ColumnPolicy} has decided for that shape. */
  public RowMapper(
      TableRules rules, TableShape source, ColumnDecisions decisions, Rejections rejections) {
    this.rules = rules;
    this.rejections = rejections;
    sourceColumns = source.columns();
    List<Integer> kept =
        IntStream.range(0, sourceColumns.size())
            .filter(index -> treatment(decisions, sourceColumns.get(index)).isMirrored())
            .boxed()
            .toList();
    if (KeyCheck.missingColumn(source, column -> !treatment(decisions, column).isMirrored())
        .isPresent()) {
      throw new TableStateException(
          StandardErrorCode.TABLE_KEY_UNUSABLE,
          "A column of its key is dropped by the `columns` setting, or held back.",
          "Set that column to keep or hash.");
    }
    sources = kept.stream().mapToInt(index -> index).toArray();
    hashed = new boolean[sources.length];
    List<Column> columns = new ArrayList<>();
    for (int i = 0; i < sources.length; i++) {
      Column column = sourceColumns.get(sources[i]);
      hashed[i] = treatment(decisions, column) == Treatment.HASH;
      // Under another id, so that plain values in the table are never taken for hashed ones.
      columns.add(
          hashed[i] ? new Column(-column.id(), column.name(), Types.StringType.get()) : column);
    }
    shape = new TableShape(columns, source.key().stream().map(kept::indexOf).toList());
    hash = IntStream.range(0, hashed.length).anyMatch(i -> hashed[i]) ? rules.hash() : null;
  }

  /** The shape of the rows that come out. */
  public TableShape shape() {
    return shape;
  }

  public RowChange map(RowChange change, long timeMicros) {
    if (change instanceof RowChange.Insert insert) {
      return new RowChange.Insert(map(insert.row(), timeMicros));
    }
    if (change instanceof RowChange.Update update) {
      @Nullable Object[] before = update.before();
      return new RowChange.Update(
          before == null ? null : mapOld(before), map(update.row(), timeMicros));
    }
    if (change instanceof RowChange.Delete delete) {
      return new RowChange.Delete(mapOld(delete.before()));
    }
    return change;
  }

  /** Maps a new row, in place where it can. */
  public @Nullable Object[] map(@Nullable Object[] source, long timeMicros) {
    @Nullable Object[] row = project(source);
    for (int i = 0; i < row.length; i++) {
      if (row[i] instanceof RejectedValue rejected) {
        reject(row, i, rejected, timeMicros);
        row[i] = null;
      }
    }
    return row;
  }

  private static Treatment treatment(ColumnDecisions decisions, Column column) {
    return decisions.find(column.id()).orElseThrow().treatment();
  }

  /** An old row's rejected values were reported when it was new. */
  private @Nullable Object[] mapOld(@Nullable Object[] source) {
    @Nullable Object[] row = project(source);
    for (int i = 0; i < row.length; i++) {
      if (row[i] instanceof RejectedValue rejected) {
        requireOutsideKey(i, rejected);
        row[i] = null;
      }
    }
    return row;
  }

  private @Nullable Object[] project(@Nullable Object[] source) {
    if (hash == null && sources.length == source.length) {
      return source;
    }
    @Nullable Object[] row = new Object[sources.length];
    for (int i = 0; i < row.length; i++) {
      Object value = source[sources[i]];
      row[i] =
          hashed[i] && value != null && !(value instanceof Unchanged)
              ? requireNonNull(hash).of(value, sourceColumns.get(sources[i]).type())
              : value;
    }
    return row;
  }

  private void reject(@Nullable Object[] row, int index, RejectedValue value, long timeMicros) {
    requireOutsideKey(index, value);
    String column = shape.columns().get(index).name();
    if (rules.stopsOnBadValue()) {
      throw new SetupException(
          RowErrorCode.VALUE_UNREPRESENTABLE,
          "Column %s of %s has a value that Iceberg cannot hold (%s), and source.on-bad-value is stop."
              .formatted(column, rules.name(), value.reason()),
          "Set it to record, or correct the value and run `icewake resync %s`."
              .formatted(rules.name()));
    }
    rejections.add(ValueText.key(row, shape), column, value, timeMicros);
  }

  private void requireOutsideKey(int index, RejectedValue value) {
    if (shape.key().contains(index)) {
      throw new TableStateException(
          StandardErrorCode.TABLE_KEY_UNUSABLE,
          "Key column %s has a value that Iceberg cannot hold (%s)."
              .formatted(shape.columns().get(index).name(), value.reason()),
          "Correct the value, or choose another `key`.");
    }
  }
}
