package io.icewake.status;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.fasterxml.jackson.annotation.JsonValue;
import io.icewake.config.Settings;
import io.icewake.failure.Problem;
import io.icewake.rows.TableApproval;
import io.icewake.source.TableName;
import io.icewake.state.PipelineOwner;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableRenames;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline at one moment. Its components are the public form of {@code status --json}. Names,
 * keys and messages are users' text, which whoever shows them must escape.
 *
 * @param source without password and options
 * @param daemon null unless one is alive
 * @param retainedLogBytes null if the source keeps none, or the size was not measured lately
 * @param consistent null if no table is known to equal the source at any position
 * @param warnings about the pipeline as a whole, each with its fix
 */
public record StatusReport(
    String name,
    String source,
    String warehouse,
    Instant time,
    Activity state,
    @Nullable Daemon daemon,
    @Nullable Long retainedLogBytes,
    List<TableStatus> tables,
    @Nullable ConsistentSet consistent,
    List<GroupStatus> groups,
    List<ConsumerStatus> consumers,
    List<IcebergTableStatus> icebergTables,
    List<String> warnings) {

  /** Whether anything is keeping the tables up to date. */
  public enum Activity {
    NEVER_RUN,
    RUNNING,
    /** The daemon is waiting out an outage. */
    RETRYING,
    STOPPED;

    /** The state in the words of reports. */
    @JsonValue
    public String label() {
      return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
  }

  /**
   * The process that runs the pipeline.
   *
   * @param lastSeen when it last stored its state
   * @param trouble the outage that it is waiting out
   * @param problem that outage, as the fields {@code code}, {@code cause} and {@code fix}
   */
  public record Daemon(
      String host,
      long pid,
      Instant started,
      Instant lastSeen,
      @Nullable String trouble,
      @JsonUnwrapped @Nullable Problem problem) {
    static Daemon of(PipelineOwner owner) {
      return new Daemon(
          owner.host(),
          owner.pid(),
          owner.started(),
          owner.renewed(),
          owner.trouble(),
          owner.problem());
    }
  }

  public StatusReport {
    tables = List.copyOf(tables);
    groups = List.copyOf(groups);
    consumers = List.copyOf(consumers);
    icebergTables = List.copyOf(icebergTables);
    warnings = List.copyOf(warnings);
  }

  /**
   * Describes a state, and asks no service.
   *
   * @param observer this process, which can tell whether a daemon on its own machine has died
   */
  public static StatusReport of(
      Settings settings, PipelineState state, PipelineOwner observer, Instant now) {
    Daemon daemon = state.liveOwner(observer, now).map(Daemon::of).orElse(null);
    Activity activity = activity(state, daemon);
    Map<TableName, TableApproval> approvals = new HashMap<>();
    state.approvals().tables().forEach(approval -> approvals.put(approval.name(), approval));
    List<TableStatus> tables = new ArrayList<>();
    Settings current = TableRenames.settings(settings, state);
    for (TableCheckpoint table : state.tables()) {
      Optional<TableApproval> approval = Optional.ofNullable(approvals.get(table.source()));
      tables.add(TableStatus.of(current, table, approval, activity == Activity.RUNNING, now));
    }
    tables.sort(Comparator.comparing(TableStatus::table));
    return new StatusReport(
        settings.name(),
        settings.source().location().toString(),
        settings.target().warehouse(),
        now,
        activity,
        daemon,
        isCurrent(state.retainedLogTime(), settings, now) ? state.retainedLogBytes() : null,
        tables,
        ConsistentSet.of(state).orElse(null),
        GroupStatus.of(state),
        List.of(),
        List.of(),
        state.warnings());
  }

  /** With a figure that is newer than the stored one. */
  public StatusReport withRetainedLog(@Nullable Long bytes) {
    return with(bytes, consumers, icebergTables, warnings);
  }

  public StatusReport withWarning(String warning) {
    List<String> all = Stream.concat(Stream.of(warning), warnings.stream()).distinct().toList();
    return with(retainedLogBytes, consumers, icebergTables, all);
  }

  /** With what only the tables themselves can tell. */
  public StatusReport with(CatalogStatus catalog) {
    List<String> all = Stream.concat(warnings.stream(), catalog.warnings(time).stream()).toList();
    return with(retainedLogBytes, catalog.consumers(time), catalog.tables(), all);
  }

  private StatusReport with(
      @Nullable Long retainedLogBytes,
      List<ConsumerStatus> consumers,
      List<IcebergTableStatus> icebergTables,
      List<String> warnings) {
    return new StatusReport(
        name,
        source,
        warehouse,
        time,
        state,
        daemon,
        retainedLogBytes,
        tables,
        consistent,
        groups,
        consumers,
        icebergTables,
        warnings);
  }

  /** A figure is measured once in a period, and stored within the next. */
  private static boolean isCurrent(@Nullable Instant measured, Settings settings, Instant now) {
    Duration longest = settings.commit().schemaPollInterval().multipliedBy(2).plusSeconds(5);
    return measured != null && now.isBefore(measured.plus(longest));
  }

  private static Activity activity(PipelineState state, @Nullable Daemon daemon) {
    if (daemon != null) {
      return daemon.trouble() == null ? Activity.RUNNING : Activity.RETRYING;
    }
    return state.position() == null ? Activity.NEVER_RUN : Activity.STOPPED;
  }
}
