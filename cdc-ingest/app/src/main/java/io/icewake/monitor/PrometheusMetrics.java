package io.icewake.monitor;

import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.status.ConsumerStatus;
import io.icewake.status.TableStatus;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.DoubleSupplier;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** A {@link StatusSample} in Prometheus's text format. A figure that is not known is NaN. */
public final class PrometheusMetrics {
  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final Map<String, TableMeters> tables = new HashMap<>();
  private final MultiGauge consumerLag =
      consumerGauge("lag.seconds", "Age of the oldest commit that the consumer has not read");
  private final MultiGauge consumerUnread =
      consumerGauge("unread.commits", "Commits that the consumer has not read");
  private final MultiGauge consumerBroken =
      consumerGauge("broken", "1 while the consumer cannot go on commit by commit");
  private StatusSample sample;

  public PrometheusMetrics(StatusSample first) {
    sample = first;
    registry.config().commonTags("pipeline", first.report().name());
    new JvmMemoryMetrics().bindTo(registry);
    for (Health.Status status : Health.Status.values()) {
      gauge(
          "health",
          "1 for the status that /health gives",
          Tags.of("status", status.label()),
          () -> sample.health().status() == status ? 1 : 0);
    }
    for (Phase phase : Phase.values()) {
      gauge(
          "tables",
          "Tables in each phase",
          Tags.of("phase", phase.label()),
          () ->
              (double)
                  sample.report().tables().stream()
                      .filter(table -> table.phase().equals(phase.label()))
                      .count());
    }
    gauge(
        "retained.log.bytes",
        "Log that the source keeps for this pipeline",
        Tags.empty(),
        () -> orNaN(sample.report().retainedLogBytes()));
    gauge(
        "step.age.seconds",
        "Time since the pipeline's loop last turned",
        Tags.empty(),
        () -> orNaN(sample.stepSeconds()));
  }

  public synchronized String scrape(StatusSample now) {
    sample = now;
    Set<String> gone = new HashSet<>(tables.keySet());
    for (TableStatus table : now.report().tables()) {
      gone.remove(table.table());
      tables.computeIfAbsent(table.table(), name -> new TableMeters(table)).status = table;
    }
    gone.forEach(
        name -> Objects.requireNonNull(tables.remove(name)).meters.forEach(registry::remove));
    show(consumerLag, consumer -> orNaN(consumer.lagSeconds()));
    show(consumerUnread, consumer -> (double) consumer.unreadCommits());
    show(consumerBroken, consumer -> consumer.problem() == null ? 0 : 1);
    return registry.scrape();
  }

  private MultiGauge consumerGauge(String name, String help) {
    return MultiGauge.builder("icewake.consumer." + name).description(help).register(registry);
  }

  private void show(MultiGauge gauge, ToDoubleFunction<ConsumerStatus> figure) {
    List<MultiGauge.Row<?>> rows = new ArrayList<>();
    for (ConsumerStatus consumer : sample.report().consumers()) {
      Tags tags = Tags.of("table", consumer.table(), "consumer", consumer.name());
      rows.add(MultiGauge.Row.of(tags, figure.applyAsDouble(consumer)));
    }
    gauge.register(rows, true);
  }

  private Meter gauge(String name, String help, Tags tags, DoubleSupplier value) {
    return Gauge.builder("icewake." + name, value::getAsDouble)
        .description(help)
        .tags(tags)
        .register(registry);
  }

  private static double orNaN(@Nullable Number value) {
    return value == null ? Double.NaN : value.doubleValue();
  }

  private static double seconds(@Nullable Instant time) {
    return time == null ? Double.NaN : (double) time.getEpochSecond();
  }

  private final class TableMeters {
    private final List<Meter> meters = new ArrayList<>();
    private final Tags table;
    private TableStatus status;

    TableMeters(TableStatus first) {
      status = first;
      table = Tags.of("table", first.table());
      level(
          "lag.seconds",
          "From a change at the source to its commit",
          now -> now.lag() == null ? Double.NaN : now.lag().seconds());
      level(
          "suspended",
          "1 while the table is suspended",
          now -> now.phase().equals(Phase.SUSPENDED.label()) ? 1 : 0);
      level(
          "awaiting.access",
          "1 while the table lacks only a grant or its place in the publication",
          now -> now.awaitsAccess() ? 1 : 0);
      level(
          "held.back.columns",
          "Columns that wait for approval; all of them if the table does",
          now -> now.heldBack() == null ? 0 : now.heldBack().columns().size());
      level("rows", "Live rows", now -> (double) now.rows());
      level(
          "copied.rows",
          "Rows read by the copy under way",
          now -> now.copy() == null ? 0 : (double) now.copy().rows());
      level("data.files", "Live data files", now -> (double) now.dataFiles());
      level("delete.files", "Live delete files and vectors", now -> (double) now.deleteFiles());
      level(
          "index.bytes",
          "Memory of the key index and synopses",
          now -> (double) now.index().bytes());
      count("changes", "Changes applied", table, TableStatus::changes);
      count(
          "rejected.values",
          "Values that Iceberg could not hold",
          table,
          TableStatus::rejectedValues);
      level(
          "audit.completed.timestamp.seconds",
          "When the audit last finished comparing the table",
          now -> seconds(now.audit().lastComplete()));
      level(
          "audit.overdue",
          "1 while the audit is held up, or has not finished within twice audit.every",
          now -> now.audit().overdue() || now.audit().obstacle() != null ? 1 : 0);
      level(
          "repaired.timestamp.seconds",
          "When the audit last repaired a row",
          now -> seconds(now.audit().lastRepair()));
      count(
          "repaired.rows",
          "Rows that differed from the source, and that the audit repaired",
          table,
          now -> now.audit().repairedRows());
      String deletes = "Changes by how the old row was removed";
      count("deletes", deletes, table.and("kind", "position"), now -> now.deletes().position());
      count("deletes", deletes, table.and("kind", "equality"), now -> now.deletes().equality());
      count("deletes", deletes, table.and("kind", "avoided"), now -> now.deletes().avoided());
      String written = "Size of the files that were published";
      count("written.bytes", written, table.and("by", "commit"), TableStatus::bytesWritten);
      count("written.bytes", written, table.and("by", "maintenance"), TableStatus::bytesRewritten);
      meters.add(
          FunctionTimer.builder(
                  "icewake.table.commit",
                  this,
                  own -> own.status.commits(),
                  own -> own.status.commitSeconds(),
                  TimeUnit.SECONDS)
              .description("Time to write and commit the table's changes")
              .tags(table)
              .register(registry));
    }

    private void level(String name, String help, ToDoubleFunction<TableStatus> figure) {
      meters.add(gauge("table." + name, help, table, () -> figure.applyAsDouble(status)));
    }

    /** An outage takes back what was not committed, and Prometheus would take that for a reset. */
    private void count(String name, String help, Tags tags, ToLongFunction<TableStatus> figure) {
      AtomicLong highest = new AtomicLong();
      meters.add(
          FunctionCounter.builder(
                  "icewake.table." + name,
                  this,
                  own ->
                      (double) highest.accumulateAndGet(figure.applyAsLong(own.status), Math::max))
              .description(help)
              .tags(tags)
              .register(registry));
    }
  }
}
