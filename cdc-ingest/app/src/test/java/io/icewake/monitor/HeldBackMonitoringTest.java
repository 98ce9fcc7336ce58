package io.icewake.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.icewake.rows.ColumnDecision;
import io.icewake.rows.ColumnDecision.Treatment;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.TableApproval;
import io.icewake.state.Approvals;
import io.icewake.state.PipelineOwner;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.status.StatusReport;
import io.icewake.testing.SampleSettings;
import io.icewake.testing.SampleState;
import io.icewake.text.Json;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class HeldBackMonitoringTest {
  @Test
  void aHeldBackColumnShowsInHealthAndMetricsAndLeavesTheDaemonReady() {
    Instant now = Instant.now();
    TableCheckpoint line =
        SampleState.table("people", TableCheckpoint.Phase.STREAMING, 1, now, "1");
    ColumnDecisions columns =
        new ColumnDecisions(
            List.of(
                new ColumnDecision(1, "id", Treatment.KEEP, null),
                new ColumnDecision(2, "city", Treatment.HOLD_NEW, null)));
    Approvals approvals =
        new Approvals(List.of(new TableApproval(line.source(), "1", true, columns)), List.of());
    ObjectNode state =
        Json.read(Json.write(SampleState.running(List.of(line))), ObjectNode.class, "it");
    state.putPOJO("approvals", approvals);
    StatusReport report =
        StatusReport.of(
            SampleSettings.of("", "tables: {public.people: {columns: {ssn: drop}}}"),
            Json.read(Json.write(state), PipelineState.class, "it"),
            new PipelineOwner("me", "here", 1, now, now, null),
            now);

    Health health = Health.ofDaemon(report, true, false);
    assertThat(health.status()).isEqualTo(Health.Status.DEGRADED);
    assertThat(health.ready()).isTrue();
    assertThat(health.problems())
        .singleElement()
        .asString()
        .contains("public.people", "city", "tables: {");
    StatusSample seen = new StatusSample(report, health, null);
    assertThat(new PrometheusMetrics(seen).scrape(seen))
        .containsPattern("icewake_table_held_back_columns.*public.people.* 1.0");
  }
}
