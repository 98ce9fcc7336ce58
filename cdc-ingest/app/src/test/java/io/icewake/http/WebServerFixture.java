package io.icewake.http;

import io.icewake.catalog.Catalogs;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.monitor.PipelineMonitor;
import io.icewake.state.StateTable;
import io.icewake.state.TableCheckpoint;
import io.icewake.testing.HttpTestClient;
import io.icewake.testing.SampleState;
import io.icewake.testing.SimulatedClock;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Types;

/** A server on a free port, over a real catalog that holds a made-up state. */
final class WebServerFixture implements AutoCloseable {
  final Catalog catalog;
  final PipelineMonitor monitor;
  final WebServer server;
  final HttpTestClient port;

  /** The two texts are more entries of those sections, each after a comma. */
  WebServerFixture(Path folder, String target, String http, List<TableCheckpoint> tables) {
    Settings settings =
        SettingsFile.parse(
            "source: {url: 'postgresql://cdc:hunter2@db/shop'}\ntarget: {warehouse: w%s}\nhttp: {listen: 0%s}\ncommit: {interval: 20s}"
                .formatted(target, http),
            folder,
            Map.of(),
            1L << 32);
    catalog = Catalogs.open(settings.target());
    new StateTable(catalog, settings.name()).update(state -> SampleState.running(tables));
    // The charts get one earlier point, and then time stands still, so that the lags do too.
    SimulatedClock clock = new SimulatedClock();
    clock.advance(Duration.between(clock.instant(), SampleState.NOW).minusMinutes(1));
    monitor = PipelineMonitor.ofCatalog(settings, catalog, clock);
    clock.advance(Duration.ofMinutes(1));
    server = new WebServer(settings, catalog, monitor);
    port = new HttpTestClient(server.url());
  }

  void create(String table) {
    catalog.createTable(
        TableIdentifier.parse(table),
        new Schema(Types.NestedField.required(1, "id", Types.IntegerType.get())));
  }

  @Override
  public void close() {
    server.close();
    monitor.close();
    Catalogs.close(catalog);
  }
}
