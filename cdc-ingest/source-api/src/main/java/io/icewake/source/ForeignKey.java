package io.icewake.source;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;

/**
 * A foreign key whose actions change the child's rows without an event in the log.
 *
 * @param child the {@link SourceTable#id} of the table that has the key
 * @param parent the id of the table that it refers to, which need not be mirrored
 * @param collations for each column, what {@link ForeignKeyDecoder#weights} needs to compare it;
 *     empty for a column whose values are compared as they are
 */
public record ForeignKey(
    String child,
    List<String> columns,
    String parent,
    List<String> parentColumns,
    Action onDelete,
    Action onUpdate,
    List<String> collations) {

  /** What happens to the rows that refer to a changed row. */
  public enum Action {
    NO_ACTION,
    CASCADE,
    SET_NULL
  }

  public Action action(boolean parentDeleted) {
    return parentDeleted ? onDelete : onUpdate;
  }

  /** Whether the action on a deleted or an updated parent row deletes the child's rows. */
  public boolean deletes(boolean parentDeleted) {
    return parentDeleted && onDelete == Action.CASCADE;
  }

  /** Whether the action on a deleted or an updated parent row can set off another key's action. */
  public boolean triggers(boolean parentDeleted, ForeignKey next) {
    return action(parentDeleted) != Action.NO_ACTION
        && child.equals(next.parent)
        && next.action(deletes(parentDeleted)) != Action.NO_ACTION
        && (deletes(parentDeleted) || !Collections.disjoint(columns, next.parentColumns));
  }

  /** Whether either action can set off another key's. */
  public boolean triggers(ForeignKey next) {
    return triggers(true, next) || triggers(false, next);
  }

  /** Of some keys, those of one table, and all whose actions can lead to theirs. */
  public static List<ForeignKey> leadingTo(String table, Collection<ForeignKey> keys) {
    List<ForeignKey> found = new ArrayList<>();
    keys.stream().filter(key -> key.child.equals(table)).distinct().forEach(found::add);
    for (int next = 0; next < found.size(); next++) {
      for (ForeignKey key : keys) {
        if (key.triggers(found.get(next)) && !found.contains(key)) {
          found.add(key);
        }
      }
    }
    return found;
  }
}
