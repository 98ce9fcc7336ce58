package io.icewake.source;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Follows, through the log, the foreign keys by which other tables' changes reach one table. Those
 * tables are its ancestors. It reads their rows by itself, so it does not matter whether they are
 * mirrored, or how far. What it knows is part of its {@link TableDecoder#table}.
 */
public interface ForeignKeyDecoder {
  /**
   * A deleted parent row, or one whose referenced columns were changed.
   *
   * @param before the referenced values; null if they cannot be read
   * @param after null if the row was deleted, or if they cannot be read
   */
  record ParentChange(
      ForeignKey key,
      boolean deleted,
      @Nullable Object @Nullable [] before,
      @Nullable Object @Nullable [] after) {}

  /** The table's own keys and those that lead to them. The same instance until they change. */
  List<ForeignKey> keys();

  /** Whether the decoded values of an own key's two ends match just where the source's do. */
  boolean isComparable(ForeignKey key);

  /** Whether a row that an own key updates takes the parent's values as they are, and no others. */
  boolean isAssignable(ForeignKey key);

  /** Takes account of an ancestor's schema change. */
  void applyToAncestor(SchemaChangeEvent event);

  /** What an ancestor's row means for each key that refers to its table and has to act. */
  List<ParentChange> parentChanges(DataChangeEvent row);

  /** For each text, an object that equals another's if the collation takes the texts as equal. */
  List<Object> weights(String collation, List<String> texts);

  /** Why the table's rows may lack an action, if they may. Only a new copy ends that. */
  Optional<String> doubt();

  /** Raises a {@link #doubt}, unless there is one. */
  void distrust(String reason);
}
