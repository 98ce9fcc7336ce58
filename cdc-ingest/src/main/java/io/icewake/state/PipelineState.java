package io.icewake.state;

import io.icewake.source.TableName;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Everything that a pipeline knows beyond what is in its tables.
 *
 * @param epoch rises with each new owner
 * @param position where the log is resumed; null until the source has been set up
 * @param warnings about the pipeline as a whole, each with its fix
 */
public record PipelineState(
    int formatVersion,
    long epoch,
    @Nullable Owner owner,
    @Nullable String position,
    List<TableState> tables,
    List<Request> requests,
    @Nullable Long retainedLogBytes,
    List<String> warnings) {

  /** The version of the stored form that this release writes. */
  public static final int FORMAT_VERSION = 1;

  /** The state of a pipeline that has never run. */
  public static final PipelineState EMPTY =
      new PipelineState(FORMAT_VERSION, 0, null, null, List.of(), List.of(), null, List.of());

  public PipelineState {
    tables = List.copyOf(tables);
    requests = List.copyOf(requests);
    warnings = List.copyOf(warnings);
  }

  public Optional<TableState> table(TableName name) {
    return tables.stream().filter(table -> table.source().equals(name)).findAny();
  }

  public PipelineState withOwner(long epoch, @Nullable Owner owner) {
    return new PipelineState(
        formatVersion, epoch, owner, position, tables, requests, retainedLogBytes, warnings);
  }

  public PipelineState withoutPosition() {
    return new PipelineState(
        formatVersion, epoch, owner, null, tables, requests, retainedLogBytes, warnings);
  }

  public PipelineState withTables(List<TableState> tables) {
    return new PipelineState(
        formatVersion, epoch, owner, position, tables, requests, retainedLogBytes, warnings);
  }

  public PipelineState withRequests(List<Request> requests) {
    return new PipelineState(
        formatVersion, epoch, owner, position, tables, requests, retainedLogBytes, warnings);
  }
}
