package io.icewake.cli;

import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;
import static io.icewake.failure.StandardErrorCode.TABLE_KEY_UNUSABLE;
import static io.icewake.writer.WriterErrorCode.RESYNC_REQUIRED;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.icewake.config.Settings;
import io.icewake.failure.Problem;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import io.icewake.state.Approvals;
import io.icewake.state.PipelineOwner;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.state.TableCounters;
import io.icewake.state.TableGroup;
import io.icewake.status.ConsistentSet;
import io.icewake.status.StatusReport;
import io.icewake.testing.SampleSettings;
import io.icewake.text.Json;
import io.icewake.writer.WriterStats;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class StatusTextTest {
  private static final Instant NOW = Instant.parse("2030-01-01T12:00:00Z");
  private static final Settings SETTINGS = SampleSettings.of("", "");
  private static final PipelineOwner OBSERVER = new PipelineOwner("me", "here", 1, NOW, NOW, null);
  private static final PipelineOwner DAEMON =
      new PipelineOwner("it", "there", 42, NOW, NOW.minusSeconds(3), null);
  private static final long SNAPSHOT = 9_007_199_254_740_993L;

  private static final Problem NO_KEY =
      new Problem(TABLE_KEY_UNUSABLE, "public.loose is left out: it has no key.", "Add one.");
  private static final TableCheckpoint LOOSE =
      new TableCheckpoint(
          new TableName("public", "loose"),
          List.of("public", "loose"),
          Phase.LEFT_OUT,
          NO_KEY.message(),
          false,
          null,
          null,
          null,
          TableCounters.NONE,
          List.of(),
          null,
          false,
          NO_KEY,
          null,
          null,
          null);

  @Test
  void theJsonHasTheCodeCauseAndFixOfATableAndOfAnOutage() throws Exception {
    PipelineOwner owner = DAEMON.renew(NOW, new Problem(SOURCE_UNAVAILABLE, "It is down.", ""));
    JsonNode json =
        new ObjectMapper()
            .readTree(JsonLine.of(report(SETTINGS, owner, LOOSE, table("orders", "P", "7"))));

    assertThat(
            Stream.of("reason", "code", "cause", "fix")
                .map(name -> json.at("/tables/0/" + name).asText()))
        .containsExactly(NO_KEY.message(), "TABLE_KEY_UNUSABLE", NO_KEY.cause(), "Add one.");
    assertThat(json.at("/tables/1").has("code")).isFalse();
    assertThat(json.at("/daemon/code").asText()).isEqualTo("SOURCE_UNAVAILABLE");
    assertThat(json.at("/daemon/trouble").asText()).isEqualTo("It is down.");
  }

  @Test
  void aTableThatAReleaseWithoutCodesSuspendedStillShowsOne() {
    String json =
        JsonLine.of(LOOSE)
            .replace("LEFT_OUT", "SUSPENDED")
            .replace("\"needsResync\":false", "\"needsResync\":true");
    ObjectNode stored = Json.read(json, ObjectNode.class, "it").without("problem");
    TableCheckpoint old = Json.read(stored.toString(), TableCheckpoint.class, "it");

    assertThat(report(SETTINGS, DAEMON, old).tables().get(0).problem())
        .isEqualTo(new Problem(RESYNC_REQUIRED.name(), NO_KEY.message(), ""));
  }

  @Test
  void showsARunningPipeline() {
    assertThat(text(report(SETTINGS, DAEMON, table("orders", "P", "7"), LOOSE)))
        .isEqualTo(
            """
            shop: postgresql://db:5432/shop -> file:/w
            Running as process 42 on there, last seen 3.0 s ago.
            Log retained at the source: 1.5 MiB

            TABLE          PHASE           ROWS    LAG  CHANGES/S  LAST COMMIT  REJECTED
            public.loose   left out           -      -          -            -         0
            public.orders  streaming  1,200,000  1.3 s        250    5 min ago         0

            DELETES        POSITION  EQUALITY  AVOIDED    INDEX  HIT RATE
            public.orders       999         1    4,000  2.0 KiB       99%

            HOT KEYS       KEY  RECENT CHANGES
            public.orders  7          90 to 95

            Snapshots that agree with each other: 1 of 2 tables. `icewake status --json` lists them.

            WARNINGS
            - public.loose is left out: it has no key. Add one.""");
  }

  @Test
  void aDaemonWhoseLeaseRanOutLeavesTheTablesAgingWithNoRate() {
    StatusReport report =
        report(SETTINGS, DAEMON.renew(NOW.minusSeconds(61), null), table("orders", "P", "7"));

    assertThat(report.state()).isEqualTo(StatusReport.Activity.STOPPED);
    assertThat(report.tables().get(0).lag().seconds()).isEqualTo(1.3);
    assertThat(report.tables().get(0).changesPerSecond()).isZero();
  }

  @Test
  void namesTheOutageThatADaemonWaitsOut() {
    assertThat(
            text(
                report(
                    SETTINGS,
                    DAEMON.renew(NOW, new Problem(SOURCE_UNAVAILABLE, "The source is down.", "")),
                    table("orders", "P", "7"))))
        .contains("but retrying: The source is down.", "1.3 s")
        .doesNotContain("250");
  }

  @Test
  void onlyTablesAtOnePositionAgree() {
    StatusReport report =
        report(
            SETTINGS,
            DAEMON,
            table("a", "P", "1"),
            table("ahead", "Q", "1"),
            table("b", "P", "1"),
            table("copied", null, "1"));

    assertThat(report.consistent().position()).isEqualTo("P");
    assertThat(report.consistent().snapshots())
        .map(ConsistentSet.Member::table)
        .containsExactly("public.a", "public.b");
  }

  @Test
  void listsTheLargestGroupFirstAndLoneTablesOnOneLine() {
    List<TableGroup> groups =
        List.of(
            group(60, "z"),
            group(600, "b", "a"),
            group(900, "cdefghijkl".split("")),
            group(30, "y"));
    PipelineState state =
        new PipelineState(
            1,
            1,
            DAEMON,
            "P",
            List.of(),
            List.of(),
            null,
            List.of(),
            groups,
            Approvals.NONE,
            null,
            null,
            List.of(),
            List.of());

    assertThat(StatusText.lines(StatusReport.of(SETTINGS, state, OBSERVER, NOW)))
        .endsWith(
            "TABLES THAT CHANGE TOGETHER",
            "- s.c, s.d, s.e, s.f, s.g, s.h, s.i, s.j and 2 more (watched since 15 min ago)",
            "- s.a, s.b (watched since 10 min ago)",
            "- each by itself: s.y, s.z (watched since 30 s ago)");
  }

  @Test
  void keysFromBeforeAColumnWasHashedAreWithheld() {
    Settings hashing =
        SampleSettings.of("", "hash-secret: s\ntables: {public.people: {columns: {email: hash}}}");
    StatusReport report = report(hashing, DAEMON, table("people", "P", "ann@example.org"));

    assertThat(text(report) + JsonLine.of(report)).contains("public.people").doesNotContain("ann@");
  }

  @Test
  void namesAndKeysStayText() throws IOException {
    String odd = "é\033[2J\n\u009b\177😀";
    StatusReport report = report(SETTINGS, DAEMON, table(odd, "P", odd + "😀".repeat(50)));

    assertThat(StatusText.lines(report))
        .noneMatch(line -> line.chars().anyMatch(Character::isISOControl));
    assertThat(text(report)).contains("é\\x1b[2J\\x0a\\x9b\\x7f😀", "😀...");
    assertThat(JsonLine.of(report)).matches("[ -~]+");
    JsonNode json = new ObjectMapper().readTree(JsonLine.of(report));
    assertThat(json.at("/tables/0/table").asText()).isEqualTo("public." + odd);
    assertThat(json.at("/consistent/snapshots/0/snapshotId").textValue())
        .isEqualTo(Long.toString(SNAPSHOT));
  }

  private static TableGroup group(int secondsAgo, String... tables) {
    return new TableGroup(
        Stream.of(tables).map(table -> new TableName("s", table)).toList(),
        NOW.minusSeconds(secondsAgo));
  }

  private static String text(StatusReport report) {
    return String.join("\n", StatusText.lines(report));
  }

  private static StatusReport report(
      Settings settings, PipelineOwner owner, TableCheckpoint... tables) {
    PipelineState state =
        new PipelineState(
            1,
            1,
            owner,
            "P",
            List.of(tables),
            List.of(),
            3L << 19,
            List.of(),
            List.of(),
            Approvals.NONE,
            null,
            NOW,
            List.of(),
            List.of());
    return StatusReport.of(settings, state, OBSERVER, NOW);
  }

  private static TableCheckpoint table(String table, String through, String hotKey) {
    TableName name = new TableName("public", table);
    WriterStats stats =
        new WriterStats(
            1_200_000,
            3,
            1,
            5000,
            999,
            1,
            4000,
            2048,
            999,
            1,
            0,
            0,
            List.of(new WriterStats.HotKey(hotKey, 90, 95)));
    return new TableCheckpoint(
        name,
        List.of("public", table),
        Phase.STREAMING,
        null,
        false,
        new TableCheckpoint.Published(
            new UUID(0, 1),
            SNAPSHOT,
            "copy",
            "O",
            through,
            new TableRules(SETTINGS, name).digest()),
        null,
        null,
        new TableCounters(
            stats, 0, NOW.minusSeconds(300), 8, 2.5, NOW.minusMillis(1300), 0.9, 1, 0.1, 250, 0, 0),
        List.of(),
        null,
        false,
        null,
        null,
        null,
        null);
  }
}
