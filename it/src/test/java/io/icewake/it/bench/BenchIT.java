package io.icewake.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** At a tiny scale, whose timings mean nothing. */
class BenchIT {
  @TempDir Path folder;

  @Test
  @Timeout(value = 15, unit = TimeUnit.MINUTES)
  void aRunChecksItsResultsAndReportsEachFigureBesideItsTarget() throws IOException {
    int exit =
        Bench.run(
            "synopses",
            "changes",
            "mysql",
            "reference",
            "tables",
            "documents",
            "large-values",
            "lookups",
            "audit",
            "busy-tables",
            "remote-store",
            "idle-tables",
            "sink",
            "--scale=0.001",
            "--runs=1",
            "--no-peers",
            "--results=" + folder);

    assertThat(exit).isZero();
    String targets = Files.readString(folder.resolve("targets.md"));
    Stream.of(
            "the same, to LRU | at least 1",
            "the commit, to the full scan | at most 0.1",
            "reference: copy, of COPY | at least 0.5",
            "reference: drain, of the wire | at least 0.55",
            "tables: drain, of the wire | at least 0.2",
            "documents: drain, of the wire | at least 0.07",
            "busy-tables: commit to visible, 99th percentile, s | at most 2.5",
            "busy-tables: live files, second half to first | at most 1.25",
            "remote-store: longest lag, s | at most 20",
            "remote-store: requests a commit | at most 10",
            "idle-tables: written a minute, MB | at most 1.5",
            "idle-tables: restart, s | at most 8",
            "large-values: read for each update, kB | at most 150",
            "lookups: read for each commit, random keys, MB | at most 2",
            "audit: drain, to the drain without it | at least 0.9",
            "peak resident memory of any daemon, MB | at most 700")
        .map(row -> "\\| " + row.replace(" | ", " \\| [\\d.,]+ \\| ") + " \\| (met|missed) \\|")
        .forEach(row -> assertThat(targets).containsPattern(row));
    assertThat(targets)
        .contains("drain, to Flink |  | at least 2 | not measured |", "checked and right");
    assertThat(folder.resolve("sink.md")).content().contains("| UUID, 4 |");
    assertThat(folder.resolve("ingest.svg")).content().contains(">icewake</text>");
  }

  @Test
  void oneStaleRowFailsItsPartAndTheRunButNotTheNextPart() throws IOException {
    Plan plan = new Plan(Set.of("stale", "next"), 1, 1, 1, false, folder);
    Report report = new Report(folder, plan);
    Model model = new Model(1000);
    try (WriterFixture lake = new WriterFixture(plan, model)) {
      lake.check(model.digest());
      model.update(7);
      report.part("stale", () -> lake.check(model.digest()));
      report.part("next", () -> report.target("size", 3, Target.atMost(2)));
    }

    assertThat(folder.resolve("targets.md")).content().contains("| size | 3 |");
    assertThat(report.finish()).isFalse();
    assertThat(folder.resolve("stale.md")).content().contains("FAILED", "Wrong rows");
    assertThat(folder.resolve("next.md")).content().contains("| size | 3 | at most 2 | missed |");
  }

  @Test
  void theRelayCountsEachRequestOnceWhateverItsBody() throws Exception {
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          byte[] body = exchange.getRequestBody().readAllBytes();
          exchange.sendResponseHeaders(200, 0);
          exchange.getResponseBody().write(body);
          exchange.close();
        });
    server.start();
    HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    String body = "one row\n".repeat(100_000);
    try (Relay relay = new Relay(server.getAddress().getPort(), Duration.ofMillis(1))) {
      for (boolean waits : List.of(false, true)) {
        HttpRequest put =
            HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + relay.port() + "/" + waits))
                .expectContinue(waits)
                .PUT(HttpRequest.BodyPublishers.ofString(body))
                .build();
        assertThat(client.send(put, HttpResponse.BodyHandlers.ofString()).body()).isEqualTo(body);
      }

      assertThat(relay.takeRequests())
          .containsExactly(new Relay.Request("PUT", "/false"), new Relay.Request("PUT", "/true"));
      assertThat(relay.takeRequests()).isEmpty();
    } finally {
      server.stop(0);
    }
  }
}
