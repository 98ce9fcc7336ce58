package io.icewake.state;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;
import static com.fasterxml.jackson.annotation.Nulls.AS_EMPTY;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonSetter;
import io.icewake.source.LogPosition;
import io.icewake.source.TableName;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Everything that a pipeline knows beyond what is in its tables.
 *
 * @param epoch rises with each new owner
 * @param position where the log is resumed; null until the source has been set up
 * @param warnings about the pipeline as a whole, each with its fix
 * @param groups optional in the stored form, as are those after it
 * @param sourceMemory from {@link io.icewake.source.Source#schemaHistory}
 * @param retainedLogTime when {@code retainedLogBytes} was measured
 * @param renamedTables those that have no entry in {@code tables}
 */
public record PipelineState(
    int formatVersion,
    long epoch,
    @Nullable PipelineOwner owner,
    @Nullable String position,
    List<TableCheckpoint> tables,
    List<AdminRequest> requests,
    @Nullable Long retainedLogBytes,
    List<String> warnings,
    @JsonInclude(NON_EMPTY) @JsonSetter(nulls = AS_EMPTY) List<TableGroup> groups,
    Approvals approvals,
    @JsonInclude(NON_EMPTY) @Nullable String sourceMemory,
    @JsonInclude(NON_EMPTY) @Nullable Instant retainedLogTime,
    @JsonInclude(NON_EMPTY) @JsonSetter(nulls = AS_EMPTY) List<FormerTable> formerTables,
    @JsonInclude(NON_EMPTY) @JsonSetter(nulls = AS_EMPTY) List<RenamedTable> renamedTables) {

  /** The version of the stored form that this release writes. */
  public static final int FORMAT_VERSION = 3;

  /** The state of a pipeline that has never run. */
  public static final PipelineState EMPTY =
      new PipelineState(
          FORMAT_VERSION,
          0,
          null,
          null,
          List.of(),
          List.of(),
          null,
          List.of(),
          List.of(),
          Approvals.NONE,
          null,
          null,
          List.of(),
          List.of());

  public PipelineState {
    tables = List.copyOf(tables);
    requests = List.copyOf(requests);
    warnings = List.copyOf(warnings);
    groups = List.copyOf(groups);
    formerTables = List.copyOf(formerTables);
    renamedTables = List.copyOf(renamedTables);
    approvals = Objects.requireNonNullElse(approvals, Approvals.NONE);
  }

  public Optional<TableCheckpoint> table(TableName name) {
    return tables.stream().filter(table -> table.source().equals(name)).findAny();
  }

  /**
   * Where the log could be taken up, the earliest first. Tables are further on than the checkpoint
   * while that is held back for one of them.
   */
  public List<LogPosition> resumePositions(Function<String, LogPosition> parser) {
    LogPosition checkpoint = parser.apply(requireNonNull(position));
    Stream<LogPosition> later =
        tablePositions(tables, parser).filter(checkpoint::isBefore).sorted();
    return Stream.concat(Stream.of(checkpoint), later).toList();
  }

  /** The owner, unless its lease has run out or the observer can see that it has died. */
  public Optional<PipelineOwner> liveOwner(PipelineOwner observer, Instant now) {
    return Optional.ofNullable(owner).filter(stored -> stored.mayBeLive(observer, now));
  }

  /** The positions after which these tables need the log. */
  public static Stream<LogPosition> tablePositions(
      List<TableCheckpoint> tables, Function<String, LogPosition> parser) {
    return tables.stream()
        .flatMap(
            table ->
                Stream.of(
                    table.published() == null ? null : table.published().through(),
                    table.partialCopy() == null ? null : table.partialCopy().through()))
        .filter(Objects::nonNull)
        .distinct()
        .map(parser);
  }

  public PipelineState withOwner(long epoch, @Nullable PipelineOwner owner) {
    return with(epoch, owner, position, tables, requests, approvals);
  }

  public PipelineState withoutPosition() {
    return with(epoch, owner, null, tables, requests, approvals);
  }

  public PipelineState withTables(List<TableCheckpoint> tables) {
    return with(epoch, owner, position, tables, requests, approvals);
  }

  public PipelineState withRequests(List<AdminRequest> requests) {
    return with(epoch, owner, position, tables, requests, approvals);
  }

  /** The same state in this release's format. */
  PipelineState upgraded(Approvals approvals) {
    return with(epoch, owner, position, tables, requests, approvals);
  }

  private PipelineState with(
      long epoch,
      @Nullable PipelineOwner owner,
      @Nullable String position,
      List<TableCheckpoint> tables,
      List<AdminRequest> requests,
      Approvals approvals) {
    return new PipelineState(
        FORMAT_VERSION,
        epoch,
        owner,
        position,
        tables,
        requests,
        retainedLogBytes,
        warnings,
        groups,
        approvals,
        sourceMemory,
        retainedLogTime,
        formerTables,
        renamedTables);
  }
}
