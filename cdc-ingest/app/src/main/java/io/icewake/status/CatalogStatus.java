package io.icewake.status;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.catalog.CatalogTimeouts;
import io.icewake.catalog.InternalTables;
import io.icewake.config.MaintenanceSettings;
import io.icewake.config.TargetSettings;
import io.icewake.failure.Problem;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.writer.feed.ConsumerLag;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.iceberg.catalog.Catalog;

/** The status that is read from each Iceberg table, since it can change while no daemon runs. */
public record CatalogStatus(ConsumerReport consumers, List<IcebergTableStatus> tables) {
  private static final int LOADS_AT_ONCE = 4;

  private static final Duration LOAD_TIMEOUT = Duration.ofSeconds(10);

  private record Loaded(List<ConsumerLag> consumers, IcebergTableStatus status) {}

  /** A table that cannot be loaded costs a warning, and no other table's figures. */
  public static CatalogStatus read(
      TargetSettings target,
      MaintenanceSettings maintenance,
      Catalog catalog,
      PipelineState state) {
    Map<String, CompletableFuture<Optional<Loaded>>> loads = new TreeMap<>();
    ExecutorService threads = Executors.newFixedThreadPool(LOADS_AT_ONCE);
    for (TableCheckpoint checkpoint : state.tables()) {
      if (checkpoint.published() != null && checkpoint.failing() == null) {
        loads.put(
            checkpoint.source().toString(),
            CompletableFuture.supplyAsync(
                () ->
                    CatalogTimeouts.read(
                        checkpoint.identifier(), LOAD_TIMEOUT, () -> load(catalog, checkpoint)),
                threads));
      }
    }

    Map<String, List<ConsumerLag>> consumers = new TreeMap<>();
    List<IcebergTableStatus> tables = new ArrayList<>();
    Problem failure = null;
    for (Map.Entry<String, CompletableFuture<Optional<Loaded>>> load : loads.entrySet()) {
      try {
        Optional<Loaded> loaded = load.getValue().join();
        consumers.put(load.getKey(), loaded.map(Loaded::consumers).orElse(List.of()));
        loaded.map(Loaded::status).ifPresent(tables::add);
      } catch (CompletionException e) {
        Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
        String context = "The consumers and snapshots of " + load.getKey() + " cannot be read: ";
        failure = CatalogSecrets.problem(cause, target).prefixed(context);
      }
    }
    threads.shutdownNow();
    return new CatalogStatus(new ConsumerReport(maintenance, consumers, failure), tables);
  }

  private static Optional<Loaded> load(Catalog catalog, TableCheckpoint checkpoint) {
    return InternalTables.find(catalog, checkpoint.identifier())
        .map(
            table ->
                new Loaded(
                    ConsumerReport.consumersOf(table),
                    IcebergTableStatus.of(checkpoint.source().toString(), table)));
  }
}
