package io.icewake.monitor;

import static io.icewake.failure.StandardErrorCode.CATALOG_UNAVAILABLE;
import static io.icewake.state.TableCheckpoint.Phase.COPYING;
import static io.icewake.state.TableCheckpoint.Phase.STREAMING;
import static io.icewake.state.TableCheckpoint.Phase.SUSPENDED;
import static io.icewake.testing.HttpTestClient.metric;
import static io.icewake.testing.SampleState.table;
import static io.icewake.testing.SampleStatus.report;
import static io.icewake.writer.feed.ConsumerLag.State.READING;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.failure.OutageException;
import io.icewake.monitor.Health.Status;
import io.icewake.state.AuditProgress;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.status.CatalogStatus;
import io.icewake.status.StatusReport;
import io.icewake.testing.SampleSettings;
import io.icewake.testing.SampleState;
import io.icewake.writer.feed.ConsumerLag;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PipelineMonitorTest {
  private static final Instant NOW = SampleState.NOW;
  private static final TableCheckpoint ORDERS = table("orders", STREAMING, 100, 1.5, "7");

  @Test
  void aSuspendedTableShowsInHealthButEndsNeitherReadinessNorLiveness() {
    assertThat(Health.ofDaemon(report(NOW, ORDERS, table("bad", SUSPENDED, 0, 0, "")), true, false))
        .isEqualTo(
            new Health(
                Status.DEGRADED,
                true,
                true,
                List.of("public.bad"),
                List.of("public.bad is suspended: It was rolled back. Run `icewake resync`.")));
  }

  @Test
  void aPipelineThatStandsStillAgesItsTablesAndLosesItsRetainedLog() {
    StatusReport later = report(NOW.plusSeconds(120), ORDERS, table("new", COPYING, 0, 0, ""));

    assertThat(later.tables())
        .extracting(table -> table.lag().seconds())
        .containsExactly(120.0, 121.5);
    assertThat(later.retainedLogBytes()).isNull();
    assertThat(Health.ofDaemon(later, true, false))
        .extracting("status", "ready")
        .containsExactly(Status.DEGRADED, true);
    assertThat(Health.ofDaemon(later, true, false).problems())
        .singleElement()
        .asString()
        .startsWith("1 table may be up to 2");
  }

  @Test
  void onlyAStuckDaemonIsNotLive() {
    assertThat(Health.ofDaemon(report(NOW), false, false))
        .extracting("status", "live", "ready")
        .containsExactly(Status.STARTING, true, false);
    assertThat(Health.ofDaemon(report(NOW), true, false))
        .extracting("status", "live", "ready")
        .containsExactly(Status.OK, true, true);
    assertThat(Health.ofDaemon(report(NOW), true, true))
        .extracting("status", "live", "ready")
        .containsExactly(Status.STUCK, false, false);
  }

  @Test
  void aFailedLookAgesTheFiguresAndSaysThatTheyAreOld() {
    AtomicBoolean down = new AtomicBoolean();
    Supplier<PipelineState> read =
        () -> {
          if (down.get()) {
            throw new OutageException(CATALOG_UNAVAILABLE, "The catalog is down", "");
          }
          return PipelineState.EMPTY;
        };
    Function<PipelineState, StatusSample> look =
        state -> {
          StatusReport report = report(NOW.plusSeconds(down.get() ? 120 : 0), ORDERS);
          return new StatusSample(report, Health.ofDaemon(report, true, false), null);
        };
    try (PipelineMonitor monitor =
        new PipelineMonitor(SampleSettings.of("", ""), Duration.ofDays(1), read, look)) {
      down.set(true);
      monitor.refresh();
      monitor.refresh();
      assertThat(monitor.latest().report().tables().get(0).lag().seconds()).isEqualTo(121.5);
      assertThat(monitor.latest().report().retainedLogBytes()).isNull();
      assertThat(monitor.latest().health().ready()).isFalse();
      assertThat(monitor.latest().health().problems())
          .singleElement()
          .asString()
          .contains("old", "The catalog is down");

      down.set(false);
      monitor.refresh();
      assertThat(monitor.latest().health().status()).isEqualTo(Status.OK);
    }
  }

  @Test
  void historyKeepsThePeaksOfItsLatestPointsOnly() {
    LagHistory history = new LagHistory(Duration.ofSeconds(2));
    for (int second = 0; second < 2000; second++) {
      Instant time = NOW.plusSeconds(second);
      history.add(
          report(
              time,
              table("orders", STREAMING, 100, time.minusMillis(1500), "7"),
              table("slow", STREAMING, 0, second % 2 == 0 ? NOW : time, ""),
              table("new", COPYING, 0, time.minusSeconds(1), ""),
              table("loose", TableCheckpoint.Phase.LEFT_OUT, 0, NOW, "")));
    }

    assertThat(history.points(Optional.empty()))
        .hasSize(LagHistory.POINTS)
        .startsWith(new LagHistory.Point(NOW.toEpochMilli() + 1_280_000, 1280f, 40f))
        .endsWith(new LagHistory.Point(NOW.toEpochMilli() + 1_998_000, 1998f, 40f));
    assertThat(history.points(Optional.of("public.orders"))).extracting("lag").containsOnly(1.5f);
    assertThat(history.points(Optional.of("public.new"))).extracting("lag").containsOnly(1f);
    assertThat(history.points(Optional.of("public.loose"))).extracting("lag").containsOnlyNulls();
    history.add(report(NOW.plusSeconds(2000), ORDERS));
    assertThat(history.points(Optional.of("public.slow"))).isEmpty();
  }

  @Test
  void metricsFollowTheTablesAndCountersNeverFall() {
    PrometheusMetrics metrics = new PrometheusMetrics(seen());
    String first = metrics.scrape(seen(ORDERS, table("a\"\n} 1", SUSPENDED, 0, 0, "")));
    System.gc();
    String second = metrics.scrape(seen(table("orders", STREAMING, 90, NOW.minusSeconds(4), "7")));

    assertThat(metric(first, "icewake_table_suspended", "table=\"public.a\\\"\\n} 1\""))
        .isEqualTo(1);
    assertThat(metric(first, "icewake_tables", "suspended")).isEqualTo(1);
    assertThat(second).doesNotContain("public.a");
    Map.of(
            "table_lag_seconds",
            4.0,
            "table_changes_total",
            100.0,
            "table_commit_seconds_count",
            8.0,
            "table_commit_seconds_sum",
            2.5,
            "table_index_bytes",
            2048.0,
            "retained_log_bytes",
            3.0 * (1 << 20))
        .forEach(
            (name, value) ->
                assertThat(metric(second, "icewake_" + name, "pipeline=\"shop\""))
                    .as(name)
                    .isEqualTo(value));
    assertThat(
            Stream.of("position", "equality", "avoided")
                .map(kind -> metric(second, "icewake_table_deletes_total", kind)))
        .containsExactly(60.0, 10.0, 30.0);
  }

  @Test
  void everyMetricAndLabelInTheAlertRulesExists() throws IOException {
    String scrape = new PrometheusMetrics(seen()).scrape(withConsumer(READING, 3));
    String rules = Files.readString(Path.of("../src/main/examples/alerts.yml"));

    assertThat(
            Pattern.compile("(icewake_\\w+)(?:\\{(\\w+)=~?\"([^\"]+)\"})?")
                .matcher(rules)
                .results())
        .hasSizeGreaterThan(8)
        .allSatisfy(
            used -> {
              assertThat(metric(scrape, used.group(1))).as(used.group()).isNotNaN();
              for (String value :
                  used.group(2) == null ? new String[0] : used.group(3).split("\\|")) {
                assertThat(metric(scrape, used.group(1), used.group(2) + "=\"" + value + "\""))
                    .as(used.group())
                    .isNotNaN();
              }
            });
  }

  @Test
  void theDocsListExactlyTheMetricsThatThereAre() throws IOException {
    assertThat(names(Files.readString(Path.of("../../docs/monitoring.md"))))
        .isEqualTo(names(new PrometheusMetrics(seen()).scrape(withConsumer(READING, 3))));
  }

  @Test
  void aConsumersMetricsFollowItAndLeaveWithIt() {
    PrometheusMetrics metrics = new PrometheusMetrics(seen());

    String behind = metrics.scrape(withConsumer(READING, 3));
    String expired = metrics.scrape(withConsumer(ConsumerLag.State.EXPIRED, 5));

    assertThat(metric(behind, "icewake_consumer_lag_seconds", "search", "pipeline=")).isEqualTo(90);
    assertThat(metric(behind, "icewake_consumer_unread_commits", "search")).isEqualTo(3);
    assertThat(metric(behind, "icewake_consumer_broken", "search")).isZero();
    assertThat(metric(expired, "icewake_consumer_unread_commits", "search")).isEqualTo(5);
    assertThat(metric(expired, "icewake_consumer_broken", "search")).isOne();
    assertThat(metrics.scrape(seen(ORDERS))).doesNotContain("search");
  }

  private static StatusSample withConsumer(ConsumerLag.State state, long commits) {
    ConsumerLag lag = new ConsumerLag("search", state, 1L, commits, NOW.minusSeconds(90));
    StatusReport report =
        report(NOW, ORDERS.withAudit(new AuditProgress(NOW, null, 0, NOW, 1, NOW, null)))
            .with(
                new CatalogStatus(
                    SampleSettings.of("", "").maintenance(),
                    Map.of("public.orders", List.of(lag)),
                    List.of(),
                    null));
    return new StatusSample(report, Health.ofDaemon(report, true, false), 0.0);
  }

  private static Set<String> names(String text) {
    return Pattern.compile("icewake_\\w+")
        .matcher(text)
        .results()
        .map(found -> found.group().replaceFirst("_(sum|count)$", ""))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  private static StatusSample seen(TableCheckpoint... tables) {
    StatusReport report = report(NOW, tables);
    return new StatusSample(report, Health.ofDaemon(report, true, false), 0.0);
  }
}
