package io.icewake.writer.load;

import io.icewake.writer.Conversion;
import io.icewake.writer.TableMode;
import io.icewake.writer.files.FileWriters;
import io.icewake.writer.livefiles.TableFiles;
import io.icewake.writer.schema.TableLayout;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** A table's rows with the values of some columns converted. */
public final class ConvertedRows {

  private final TableLayout old;
  private final RemainingRows live;

  /** By position in a stored row. */
  private final Map<Integer, Conversion> conversions = new TreeMap<>();

  /**
   * Reads the columns in question, to drop each conversion that would lose a value or change
   * nothing.
   */
  public ConvertedRows(TableFiles table, TableLayout old, List<Conversion> wanted) {

    this.old = old;
    this.live = RemainingRows.live(table, old);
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
    List<DataFile> deleted = write(layout, writers, isDeleted);
    files.addAll(new SoftDeletedRows(layout, writers).writeAbsentAndDiscard(deleted, files, true));
    return files;
  }

  private List<DataFile> write(
      TableLayout layout, FileWriters writers, Predicate<@Nullable Object[]> wanted) {
    return live.rewrite(
        old.wholeRow(),
        layout,
        writers,
        (row, place) -> {
          conversions.forEach(
              (position, conversion) -> {
                Object value = row[position];
                row[position] = value == null ? null : conversion.values().apply(value);
              });
          return wanted.test(row);
        });
  }

  private void dropUseless() {
    int[] positions = conversions.keySet().stream().mapToInt(position -> position).toArray();
    List<Conversion> inOrder = List.copyOf(conversions.values());
    Set<Integer> changing = new HashSet<>(types().keySet());
    Set<Integer> losing = new HashSet<>();
    live.forEach(
        old.projection(positions),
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

  /** A type's text leaves out the ids of its elements. */
  private static boolean isSame(Type one, Type other) {
    return one.toString().equals(other.toString());
  }
}
