package io.icewake.replication;

import io.icewake.apply.TableApplier;
import io.icewake.rows.DecidedTable;
import io.icewake.rows.RowMapper;
import io.icewake.rows.TableRules;
import io.icewake.source.SourceTable;
import io.icewake.writer.RowChange;
import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import io.icewake.writer.Unchanged;
import io.icewake.writer.files.RowSize;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/**
 * Lets a slice be replaced by rows that were read with no snapshot, while the table follows the
 * log. The log wins for each key that it changes from before the read until after it.
 *
 * <p>The order is: {@link #watch}, read the source, let the table pass a heartbeat that was sent
 * after the read, {@link #replace}. A window lapses if the table changes in any other way than row
 * by row, or if too many of its keys change. All methods but the first four belong in the table's
 * own tasks.
 */
public final class SliceWindow {
  /** Of heap. In a table with no key, a key is a whole row. */
  private static final long MOST_CHANGED_BYTES = 8 << 20;

  /** What a set spends on an entry that is a list. */
  private static final int ENTRY_BYTES = 64;

  private final TableRules rules;
  private final DecidedTable table;
  private final TableShape shape;
  private final Slice archived;
  private final TableApplier target;
  private final List<Integer> key;
  private final Set<List<@Nullable Object>> changed = new HashSet<>();
  private long changedBytes;
  private @Nullable Predicate<@Nullable Object[]> watched;
  private volatile boolean open = true;

  SliceWindow(TableRules rules, DecidedTable table, Slice archived, TableApplier target) {
    this.rules = rules;
    this.table = table;
    this.archived = archived;
    this.target = target;
    shape = target.mapper().shape();
    key =
        shape.key().isEmpty()
            ? IntStream.range(0, shape.columns().size()).boxed().toList()
            : shape.key();
  }

  public SourceTable table() {
    return table.table();
  }

  /** The columns that the mirror stores. A hashed one has another id than at the source. */
  public TableShape shape() {
    return shape;
  }

  /** The rows that the mirror keeps although the source lacks them. */
  public Slice archived() {
    return archived;
  }

  /** Maps the source's rows to the mirror's, and records no rejected value. */
  public RowMapper mapper() {
    return new RowMapper(
        rules.recordingBadValues(),
        table().shape(),
        table.decisions(),
        (at, column, value, time) -> {});
  }

  public boolean isOpen() {
    return open;
  }

  /** As {@link TableWriter#scan}. */
  public boolean scan(Slice slice, Consumer<@Nullable Object[]> rows) {
    return target.writer().scan(slice, rows);
  }

  /** Notes from now on which keys of a slice the log changes. It names only columns of the key. */
  public void watch(Slice slice) {
    watched = slice.bind(shape);
  }

  /**
   * Makes the slice equal to the source's rows, apart from the keys that have changed meanwhile.
   *
   * @param rows in the source's shape, each time in new arrays
   * @return as {@link TableWriter#replace}
   */
  public OptionalLong replace(Slice slice, Iterable<@Nullable Object[]> rows, Instant time) {
    RowMapper mapper = mapper();
    List<Integer> ids = key.stream().map(at -> shape.columns().get(at).id()).toList();
    Slice settled = changed.isEmpty() ? slice : slice.without(new Slice.Values(ids, changed));
    Iterable<@Nullable Object[]> mapped =
        () ->
            StreamSupport.stream(rows.spliterator(), false)
                .map(row -> mapper.map(row, 0))
                .iterator();
    OptionalLong repaired = target.writer().replace(settled, archived, mapped, time);
    if (repaired.orElse(0) > 0) {
      target.writer().markGap(time);
      // Which of the rejected values are new is not known, so all of the slice's are recorded.
      RowMapper recording = target.mapperFor(table().shape(), table.decisions());
      rows.forEach(row -> recording.map(row, DateTimeUtil.microsFromInstant(time)));
    }
    return repaired;
  }

  /** Any thread may call it. */
  public void close() {
    open = false;
  }

  /** Takes each mapped change before the writer does. */
  void changed(RowChange change) {
    if (watched == null || !open) {
      return;
    }
    if (change instanceof RowChange.Insert insert) {
      note(insert.row(), null);
    } else if (change instanceof RowChange.Update update) {
      note(update.before(), null);
      note(update.row(), update.before());
    } else if (change instanceof RowChange.Delete delete) {
      note(delete.before(), null);
    }
  }

  private void note(@Nullable Object @Nullable [] row, @Nullable Object @Nullable [] before) {
    if (row == null || watched == null || !watched.test(row)) {
      return;
    }
    List<@Nullable Object> values = new ArrayList<>(key.size());
    key.forEach(
        at -> values.add(row[at] instanceof Unchanged && before != null ? before[at] : row[at]));
    if (changed.add(values)) {
      changedBytes += ENTRY_BYTES + RowSize.of(values.toArray());
    }
    if (changedBytes > MOST_CHANGED_BYTES) {
      changed.clear();
      close();
    }
  }
}
