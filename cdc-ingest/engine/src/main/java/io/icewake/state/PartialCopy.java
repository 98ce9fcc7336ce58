package io.icewake.state;

import com.fasterxml.jackson.annotation.JsonInclude;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a restart needs to carry on with a copy that is not yet published.
 *
 * @param through the copy needs the log after this, so the checkpoint stays there
 * @param kept null until some of its rows are stored
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record PartialCopy(@Nullable String through, @Nullable Kept kept) {
  /**
   * The rows that are read. Slices and values are in {@code SliceCodec}'s form.
   *
   * @param position of the source snapshot up to which the files have the log's changes
   * @param table the source's table at that position, as its commits would describe it
   * @param files the writer's list of them
   * @param bookmarks the source's chunks that are still to be read
   * @param slice the part of the table that is being copied
   * @param outdated the rows that have come or gone with a partition since the copy began
   * @param initialDefaults for the columns that were added since then
   */
  public record Kept(
      String position,
      String table,
      String files,
      long rows,
      List<String> bookmarks,
      String slice,
      String outdated,
      String initialDefaults) {}
}
