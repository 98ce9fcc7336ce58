package io.icewake.source;

import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * What the order of columns proves, for a source that knows them only by name. Names alone prove
 * nothing, since columns can swap them, but a rename does not move a column.
 */
public final class ColumnOrder {
  private ColumnOrder() {}

  /**
   * The columns that may have taken their name from another: those that stand in another place than
   * before, unless the table has only lost columns.
   *
   * @param before the columns in the source's order, each as its name or an id that stands for it
   */
  public static <T> Set<T> unproven(List<T> before, List<T> after) {
    Set<T> present = new HashSet<>(after);
    Set<T> unproven = new HashSet<>();
    if (!before.stream().filter(present::contains).toList().equals(after)) {
      for (int place = 0; place < before.size(); place++) {
        T column = before.get(place);
        if (present.contains(column)
            && (place >= after.size() || !after.get(place).equals(column))) {
          unproven.add(column);
        }
      }
    }
    return unproven;
  }
}
