package io.icewake.status;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.catalog.CatalogTimeouts;
import io.icewake.catalog.InternalTables;
import io.icewake.config.MaintenanceSettings;
import io.icewake.config.TargetSettings;
import io.icewake.failure.Problem;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.text.Units;
import io.icewake.writer.feed.ChangeFeed;
import io.icewake.writer.feed.ConsumerLag;
import java.time.Duration;
import java.time.Instant;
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
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.jspecify.annotations.Nullable;

/**
 * The status that is read from each Iceberg table, since it can change while no daemon runs.
 *
 * @param failure why some tables are missing
 */
public record CatalogStatus(
    MaintenanceSettings maintenance,
    Map<String, List<ConsumerLag>> consumerLags,
    List<IcebergTableStatus> tables,
    @Nullable Problem failure) {
  /** A consumer gets a warning once this much of the time that a commit waits for it is over. */
  private static final double LATE = 0.75;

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
    return new CatalogStatus(maintenance, consumers, tables, failure);
  }

  public static List<ConsumerLag> consumersOf(Table table) {
    // It reads no row, and so needs no memory.
    return table.currentSnapshot() == null
        ? List.of()
        : new ChangeFeed(table, 1).consumers().list();
  }

  public List<ConsumerStatus> consumers(Instant now) {
    List<ConsumerStatus> all = new ArrayList<>();
    consumerLags.forEach(
        (table, lags) -> lags.forEach(lag -> all.add(ConsumerStatus.of(table, lag, now))));
    return all;
  }

  /** Each with its fix. */
  public List<String> warnings(Instant now) {
    List<String> warnings = new ArrayList<>();
    double keptSeconds = maintenance.keepForConsumers().toMillis() / 1e3;
    for (ConsumerStatus consumer : consumers(now)) {
      Double lag = consumer.lagSeconds();
      if (consumer.problem() != null) {
        warnings.add(consumer.problem());
      } else if (maintenance.enabled() && lag != null && lag > keptSeconds * LATE) {
        warnings.add(
            "The consumer %s of %s is %s behind, and commits wait %s for it. Run it, drop it, or raise maintenance.keep-for-consumers."
                .formatted(
                    consumer.name(),
                    consumer.table(),
                    Units.seconds(lag),
                    Units.seconds(keptSeconds)));
      }
    }
    if (failure != null) {
      warnings.add(failure.message());
    }
    return warnings;
  }

  private static Optional<Loaded> load(Catalog catalog, TableCheckpoint checkpoint) {
    String source = checkpoint.source().toString();
    return InternalTables.find(catalog, checkpoint.identifier())
        .map(table -> new Loaded(consumersOf(table), IcebergTableStatus.of(source, table)));
  }
}
