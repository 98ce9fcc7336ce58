package io.icewake.writer.load;

import io.icewake.writer.Conversion;
import io.icewake.writer.TableMode;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.livefiles.StoredFile;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.lookup.KeyJoin;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.IntIterator;
import org.roaringbitmap.RoaringBitmap;

/** A table's rows with the values of some columns converted. */
public final class ConvertedRows {
  private static final long BUFFER_BYTES = 32 << 20;

  private final TableFiles table;
  private final TableLayout old;
  private final Map<StoredFile, RoaringBitmap> hidden;

  /** By position in a stored row. */
  private final Map<Integer, Conversion> conversions = new TreeMap<>();

  /**
   * Reads the columns in question, to drop each conversion that would lose a value or change
   * nothing.
   */
  public ConvertedRows(TableFiles table, TableLayout old, List<Conversion> wanted) {
    this.table = table;
    this.old = old;
    this.hidden = KeyJoin.equalityDeleted(table, new RowKeys(old));
    for (Conversion conversion : wanted) {
      Integer field = old.columns().fields().get(conversion.column());
      int position = field == null ? -1 : old.position(field);
      if (position >= 0 && isSame(old.field(position).type(), conversion.from())) {
        conversions.put(position, conversion);
      }
    }
    if (!conversions.isEmpty()) {
      dropUseless();
    }
  }

  public boolean isUnchanged() {
    return conversions.isEmpty();
  }

  /** The new type at each position whose type changes. */
  public Map<Integer, Type> types() {
    Map<Integer, Type> types = new TreeMap<>();
    conversions.forEach(
        (position, conversion) -> {
          if (!isSame(conversion.from(), conversion.to())) {
            types.put(position, conversion.to());
          }
        });
    return types;
  }

  /** Writes every row, under a layout that has the {@link #types} at the same positions. */
  public List<DataFile> write(TableLayout layout, FileWriters writers) {
    boolean convertsKey =
        old.columns().key().stream().map(old::position).anyMatch(conversions::containsKey);
    if (old.mode() != TableMode.SOFT_DELETE || !convertsKey) {
      return write(layout, writers, row -> true);
    }
    // A deleted row may get another row's key, and a key has one row at most.
    Predicate<@Nullable Object[]> isDeleted = row -> Boolean.TRUE.equals(row[old.width()]);
    List<DataFile> files = new ArrayList<>(write(layout, writers, isDeleted.negate()));
    TableFiles deleted = new TableFiles(table.store());
    write(layout, writers, isDeleted).forEach(file -> deleted.add(layout.spec()).written(file));
    files.addAll(
        new SoftDeletedRows(layout, writers)
            .writeAbsent(deleted.all(), new HashMap<>(), files, true));
    deleted.replaceAll();
    return files;
  }

  private List<DataFile> write(
      TableLayout layout, FileWriters writers, Predicate<@Nullable Object[]> wanted) {
    BulkWriter output = new BulkWriter(layout, writers, BUFFER_BYTES);
    try {
      read(
          IntStream.range(0, old.schema().columns().size()).toArray(),
          row -> {
            if (!wanted.test(row)) {
              return;
            }
            conversions.forEach(
                (position, conversion) -> {
                  Object value = row[position];
                  row[position] = value == null ? null : conversion.values().apply(value);
                });
            output.add(row);
          });
      return output.finish();
    } catch (RuntimeException e) {
      output.close();
      throw e;
    }
  }

  private void dropUseless() {
    int[] positions = conversions.keySet().stream().mapToInt(position -> position).toArray();
    List<Conversion> inOrder = List.copyOf(conversions.values());
    Set<Integer> changing = new HashSet<>(types().keySet());
    Set<Integer> losing = new HashSet<>();
    read(
        positions,
        row -> {
          for (int i = 0; i < row.length; i++) {
            Object value = row[i];
            if (value != null) {
              Object converted = inOrder.get(i).values().apply(value);
              if (!value.equals(converted)) {
                (converted == null ? losing : changing).add(positions[i]);
              }
            }
          }
        });
    changing.removeAll(losing);
    conversions.keySet().retainAll(changing);
  }

  private void read(int[] positions, Consumer<@Nullable Object[]> rows) {
    Schema projection = old.projection(positions);
    for (StoredFile file : table.all()) {
      RoaringBitmap live = SoftDeletedRows.remaining(file, hidden);
      if (!live.isEmpty()) {
        try (RowReader reader = RowReader.open(table.store().io(), file.file(), projection)) {
          for (IntIterator each = live.getIntIterator(); each.hasNext(); ) {
            reader.seek(each.next());
            rows.accept(reader.row());
          }
        }
      }
    }
  }

  /** A type's text leaves out the ids of its elements. */
  private static boolean isSame(Type one, Type other) {
    return one.toString().equals(other.toString());
  }
}
