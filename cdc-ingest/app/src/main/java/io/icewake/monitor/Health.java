package io.icewake.monitor;

import com.fasterxml.jackson.annotation.JsonValue;
import io.icewake.state.TableCheckpoint;
import io.icewake.status.StatusReport;
import io.icewake.status.TableStatus;
import io.icewake.text.Units;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Whether all is well, and if not, why.
 *
 * @param live false only if a restart would help
 * @param ready whether this process is doing its job, for all tables that are not suspended
 * @param problems each with its fix
 */
public record Health(
    Status status, boolean live, boolean ready, List<String> suspended, List<String> problems) {

  /** The most severe condition that applies. */
  public enum Status {
    OK,
    STARTING,
    /**
     * A table is suspended, stale, held back in whole or part, or awaits access, and the others go
     * on.
     */
    DEGRADED,
    RETRYING,
    STUCK,
    /** No daemon runs the pipeline, which only a process that just serves can find. */
    STOPPED;

    @JsonValue
    public String label() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  public Health {
    suspended = List.copyOf(suspended);
    problems = List.copyOf(problems);
  }

  /** The health of the process that runs the pipeline. */
  static Health ofDaemon(StatusReport report, boolean started, boolean stuck) {
    Health observed = ofObserver(report);
    if (stuck) {
      return observed.overruled(
          Status.STUCK,
          false,
          "The pipeline has done nothing for %d minutes. Save the output of `kill -QUIT` for a bug report, and restart icewake."
              .formatted(StallDetector.STALL_TIMEOUT.toMinutes()));
    }
    boolean retrying = observed.status == Status.RETRYING;
    return new Health(
        started || retrying ? observed.status : Status.STARTING,
        true,
        started && !retrying,
        observed.suspended,
        observed.problems);
  }

  /** The health of a process that only reads the catalog, and has just done so. */
  static Health ofObserver(StatusReport report) {
    List<String> suspended = new ArrayList<>();
    List<String> problems = new ArrayList<>();
    StatusReport.Daemon daemon = report.daemon();
    if (daemon == null) {
      problems.add("No daemon keeps the tables up to date. Start one with `icewake run`.");
    } else if (daemon.trouble() != null) {
      problems.add("Waiting out an outage: " + daemon.trouble());
    }
    for (TableStatus table : report.tables()) {
      if (table.phase().equals(TableCheckpoint.Phase.SUSPENDED.label())) {
        suspended.add(table.table());
        problems.add(table.summary());
      } else if (table.awaitsAccess()) {
        problems.add(table.summary());
      } else if (table.heldBack() != null) {
        problems.add(table.heldBack().advice());
      }
    }
    if (report.state() == StatusReport.Activity.RUNNING) {
      staleness(report).ifPresent(problems::add);
    }
    Status status =
        switch (report.state()) {
          case NEVER_RUN, STOPPED -> Status.STOPPED;
          case RETRYING -> Status.RETRYING;
          case RUNNING -> problems.isEmpty() ? Status.OK : Status.DEGRADED;
        };
    return new Health(status, true, true, suspended, problems);
  }

  private static Optional<String> staleness(StatusReport report) {
    DoubleSummaryStatistics stale =
        report.tables().stream()
            .map(TableStatus::lag)
            .filter(lag -> lag != null && lag.stale())
            .mapToDouble(TableStatus.Lag::seconds)
            .summaryStatistics();
    return stale.getCount() == 0
        ? Optional.empty()
        : Optional.of(
            "%s may be up to %s behind the source. If that keeps growing, see whether the source, the catalog and the store answer."
                .formatted(Units.count(stale.getCount(), "table"), Units.seconds(stale.getMax())));
  }

  /** Not ready, for a reason that comes before the others. */
  Health overruled(Status worse, boolean live, String problem) {
    List<String> all = Stream.concat(Stream.of(problem), problems.stream()).toList();
    return new Health(worse, live, false, suspended, all);
  }
}
