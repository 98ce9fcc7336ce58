package io.icewake.rows;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import io.icewake.config.ColumnRule;
import org.jspecify.annotations.Nullable;

/**
 * What the column policy has decided for one source column.
 *
 * @param id the source's number for the column
 * @param entry the name that the column had when a rule came to apply to it, which a rename keeps
 */
@JsonFormat(shape = JsonFormat.Shape.ARRAY)
@JsonPropertyOrder({"id", "name", "treatment", "entry"})
public record ColumnDecision(int id, String name, Treatment treatment, @Nullable String entry) {

  /** What becomes of the column's values. */
  public enum Treatment {
    KEEP,
    HASH,
    DROP,
    /** Held back until any rule covers it, since it is not known to be an approved column. */
    HOLD_NEW,
    /** Held back until a rule names or hides it, since it may carry hidden values. */
    HOLD_HIDDEN;

    public static Treatment of(ColumnRule rule) {
      return valueOf(rule.name());
    }

    /** Whether the Iceberg table has the column, plain or hashed. */
    public boolean isMirrored() {
      return this == KEEP || this == HASH;
    }

    public boolean isHeldBack() {
      return this == HOLD_NEW || this == HOLD_HIDDEN;
    }

    /** Whether the Iceberg table shows more of the values under this than under the other. */
    public boolean showsMoreThan(Treatment other) {
      return isMirrored() && compareTo(other) < 0;
    }
  }

  /** Whether values that the table holds from before this decision are not to be shown either. */
  public boolean hidesEarlierValues() {
    return treatment != Treatment.KEEP && treatment != Treatment.HOLD_NEW;
  }

  /** The name under {@code columns} whose rule approves the column, if it is held back. */
  public String approvingName() {
    return entry == null ? name : entry;
  }
}
