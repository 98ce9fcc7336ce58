package io.icewake.rows;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.icewake.source.TableName;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Whether the column policy lets a table in, and what it last decided for its columns.
 *
 * @param id the source's, which a rename may keep; empty until the source has described the table
 * @param columns null for a streaming table with no rules that hides nothing
 */
public record TableApproval(
    TableName name,
    String id,
    boolean approved,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable ColumnDecisions columns) {

  /** The columns that do not reach the lake until the settings approve them. */
  public List<ColumnDecision> heldBack() {
    if (columns == null) {
      return List.of();
    }
    return approved ? columns.heldBack() : columns.columns();
  }
}
