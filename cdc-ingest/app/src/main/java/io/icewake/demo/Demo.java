package io.icewake.demo;

import static io.icewake.failure.StandardErrorCode.INTERRUPTED;
import static io.icewake.failure.StandardErrorCode.TABLE_BUSY;

import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.config.SourceReader;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.http.WebServer;
import io.icewake.monitor.PipelineMonitor;
import io.icewake.postgres.local.LocalPostgres;
import io.icewake.postgres.local.MavenPostgres;
import io.icewake.postgres.local.PostgresPrograms;
import io.icewake.postgres.local.TemporaryFolder;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.verify.VerifyOutcome;
import io.icewake.verify.VerifyReport;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Mirrors a small, busy shop from a throwaway PostgreSQL, and checks the result. */
public final class Demo {
  private static final String SETTINGS =
      """
      source:
        url: %s
      %starget:
        warehouse: ./warehouse
      commit:
        interval: 1s
      http:
        listen: 127.0.0.1:%d
      """;
  private static final List<String> SERVER_SETTINGS = List.of("max_slot_wal_keep_size = 1GB");
  private static final int RUSH_REPORTS = 5;
  private static final Duration RUSH_REPORT_PERIOD = Duration.ofSeconds(2);
  private static final Duration RUSH_PAUSE = Duration.ofMillis(2);
  private static final Duration CALM_REPORT_PERIOD = Duration.ofSeconds(30);
  private static final Duration CALM_PAUSE = Duration.ofMillis(200);

  private final DemoOutput output;
  private final SourceReader reader;
  private final boolean keep;
  private final CountDownLatch stopping = new CountDownLatch(1);

  /**
   * Starts nothing yet.
   *
   * @param keep goes on after the check, until {@link #stop}
   */
  public Demo(PrintWriter out, SourceReader reader, boolean keep) {
    this.output = new DemoOutput(out);
    this.reader = reader;
    this.keep = keep;
  }

  /** Runs the demo and removes all that it made. False if the mirror differed from the source. */
  public boolean run() throws IOException, SQLException {
    boolean equal;
    try {
      equal = runOnAnyServer();
    } catch (CancellationException stopped) {
      equal = true;
    } catch (SetupException e) {
      // Ctrl-C also reaches the programs that set the server up.
      if (stopping.getCount() > 0) {
        throw e;
      }
      equal = true;
    }
    output.say("%nThe server and its mirror have been removed.");
    return equal;
  }

  /** Makes {@link #run} clean up and return. Any thread may call it. */
  public void stop() {
    stopping.countDown();
  }

  private boolean runOnAnyServer() throws IOException, SQLException {
    for (PostgresPrograms programs : PostgresPrograms.installed()) {
      LocalPostgres server;
      try {
        server = LocalPostgres.create(programs, SERVER_SETTINGS);
      } catch (SetupException e) {
        pause(Duration.ZERO);
        output.say(
            "Cannot use the PostgreSQL in %s: %s", programs.bin(), String.valueOf(e.getMessage()));
        continue;
      }
      return runOn(server);
    }
    output.say("Fetching PostgreSQL through Maven, since this machine has none to use.");
    try (MavenPostgres fetched = new MavenPostgres()) {
      return runOn(LocalPostgres.create(fetched.programs(), SERVER_SETTINGS));
    }
  }

  private boolean runOn(LocalPostgres server) throws IOException, SQLException {
    try (server;
        TemporaryFolder folder = new TemporaryFolder("icewake-demo", path -> List.of());
        DemoShop shop = DemoShop.open(server)) {
      output.serverStarted(server);
      Path file = folder.path().resolve("icewake.yaml");
      String text =
          SETTINGS.formatted(
              server.url(DemoShop.DATABASE),
              reader == SourceReader.DEBEZIUM ? "  reader: debezium\n" : "",
              LocalPostgres.freePort());
      Files.writeString(file, text);
      output.settings(text.replace(server.password(), "..."));
      Settings settings =
          SettingsFile.read(file, System.getenv(), Runtime.getRuntime().maxMemory());
      if (settings.source().reader() == SourceReader.DEBEZIUM) {
        output.say("Debezium's embedded engine reads the log, in place of icewake's own reader.");
      }
      try (DemoPipeline mirror = new DemoPipeline(settings)) {
        copy(mirror);
        output.shopOpens();
        for (int report = 0; report < RUSH_REPORTS; report++) {
          trade(shop, mirror, RUSH_REPORT_PERIOD, RUSH_PAUSE);
        }
        if (!check(mirror)) {
          return false;
        }
        if (keep) {
          mirror.start();
          try (PipelineMonitor monitor = mirror.monitor();
              WebServer http = mirror.serve(monitor)) {
            output.explainKept(server, file, http.url());
            while (true) {
              trade(shop, mirror, CALM_REPORT_PERIOD, CALM_PAUSE);
            }
          }
        }
        output.explainHowToQuery();
        return true;
      }
    }
  }

  private void copy(DemoPipeline mirror) {
    mirror.start();
    while (!isCopied(mirror.state())) {
      pause(Duration.ofMillis(100));
    }
    output.copied(mirror.state());
  }

  private static boolean isCopied(PipelineState state) {
    return !state.tables().isEmpty()
        && state.tables().stream()
            .noneMatch(table -> table.phase() == TableCheckpoint.Phase.COPYING);
  }

  private void trade(DemoShop shop, DemoPipeline mirror, Duration period, Duration pause)
      throws SQLException {
    long start = System.nanoTime();
    while (System.nanoTime() - start < period.toNanos()) {
      shop.serveCustomer();
      pause(pause);
    }
    output.progress(shop.transactions(), mirror.state());
  }

  private boolean check(DemoPipeline mirror) {
    output.say("%nThe shop pauses. icewake restarts from the catalog and catches up.");
    output.tables(mirror.catchUp());
    pause(Duration.ZERO);
    output.say("%n`icewake verify` compares every value with the source:%n");
    VerifyReport report = mirror.verify();
    report.lines().forEach(line -> output.say("  %s", line));
    switch (report.outcome()) {
      case EQUAL -> output.say("%nThe mirror equals the source.");
      case DIFFERENT -> output.say("%nThe mirror differs from the source.");
      case NOT_COMPARED, SKIPPED ->
          throw new OutageException(TABLE_BUSY, "The mirror could not be compared.", "");
    }
    return report.outcome() == VerifyOutcome.EQUAL;
  }

  private void pause(Duration time) {
    try {
      if (stopping.await(time.toNanos(), TimeUnit.NANOSECONDS)) {
        throw new CancellationException();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new OutageException(INTERRUPTED, "The demo was interrupted", "", e);
    }
  }
}
