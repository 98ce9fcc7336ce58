package io.icewake.postgres.types;

import static io.icewake.failure.StandardErrorCode.TABLE_KEY_UNUSABLE;

import io.icewake.failure.Problem;
import io.icewake.postgres.types.PgType.Kind;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Tells the keys that two of a source's rows may share in the mirror: an infinite date or time is
 * stored as the first or last one of the years 1 to 9999, which another row may really have.
 *
 * @param positions in a row, of the key's columns that {@link #isClamped}
 */
public record ClampedKeys(int[] positions) {
  /** What to tell the user when two rows do. */
  public static final Problem COLLISION =
      new Problem(
          TABLE_KEY_UNUSABLE,
          "two of its rows have the same key in the mirror, where an infinite date or time is the first of the year 1 or the last of 9999.",
          "Change one of them, or choose another `key`.");

  public static boolean isClamped(PgType type) {
    return type.kind() == Kind.DATE
        || type.kind() == Kind.TIMESTAMP
        || type.kind() == Kind.TIMESTAMPTZ;
  }

  /** Whether a stored date or time compares with all others as it does at the source. */
  public static boolean isBetweenLimits(Object value) {
    return DateTimeParser.isBetweenLimits(value);
  }

  /** SQL for a column's value as it is stored. */
  public static String clampedSql(String column, PgType type) {
    String time = type.kind() == Kind.DATE ? "" : " 23:59:59.999999";
    String list = type.dimensions() == 0 ? "ARRAY[" + column + "]" : column;
    return "array_replace(array_replace(%s::%s[], 'infinity', '9999-12-31%s'), '-infinity', '0001-01-01')"
        .formatted(list, type.kind(), time);
  }

  /** SQL for whether a column's value may be one that {@link #mayCollide}. */
  public static String atLimitSql(String column, PgType type) {
    return type.dimensions() > 0
        ? "true"
        : "%1$s <= '0001-01-01'::%2$s OR %1$s >= '9999-12-31'::%2$s".formatted(column, type.kind());
  }

  /** Takes a converted row. */
  public boolean mayCollide(@Nullable Object[] row) {
    for (int position : positions) {
      if (isLimit(row[position])) {
        return true;
      }
    }
    return false;
  }

  private static boolean isLimit(@Nullable Object value) {
    return value instanceof List<?> list
        ? list.stream().anyMatch(ClampedKeys::isLimit)
        : value != null && DateTimeParser.isLimit(value);
  }
}
