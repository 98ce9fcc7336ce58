package io.icewake.cli;

import static io.icewake.app.AppErrorCode.HTTP_PORT_UNUSABLE;
import static io.icewake.failure.StandardErrorCode.PIPELINE_NOT_STARTED;

import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.failure.SetupException;
import io.icewake.http.WebServer;
import io.icewake.monitor.PipelineMonitor;
import java.time.Clock;
import java.util.concurrent.CountDownLatch;
import org.apache.iceberg.catalog.Catalog;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;

/** {@code icewake serve}. */
@Command(
    name = "serve",
    description =
        "Serves the read-only catalog and the status page, without mirroring. Needs no source.",
    footer = "%nExample:%n  icewake serve --config shop.yaml")
final class ServeCommand extends SettingsCommand {

  @Override
  public Integer call() throws InterruptedException {
    Settings settings = config.read();
    if (settings.http().listen().isEmpty()) {
      String fix = "Set it to an address, such as 127.0.0.1:8181.";
      throw new SetupException(HTTP_PORT_UNUSABLE, "http.listen is off.", fix);
    }
    Catalog catalog = Catalogs.openExisting(settings.target()).orElse(null);
    if (catalog == null) {
      String fix = "Run `icewake run --once` first.";
      throw new SetupException(PIPELINE_NOT_STARTED, "There is no catalog to serve yet.", fix);
    }
    CountDownLatch stopped = new CountDownLatch(1);
    SignalHandler.onSignal(stopped::countDown);
    try (PipelineMonitor monitor = PipelineMonitor.ofCatalog(settings, catalog, Clock.systemUTC());
        WebServer server = new WebServer(settings, catalog, monitor)) {
      announce(server);
      stopped.await();
    }
    return ExitCode.DONE;
  }

  static void announce(WebServer server) {
    LoggerFactory.getLogger(ServeCommand.class)
        .info("Status page, metrics and catalog at {}", server.url());
  }
}
