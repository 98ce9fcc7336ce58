package io.icewake.it.lake;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.catalog.Catalogs;
import io.icewake.config.TargetSettings;
import io.icewake.index.DeleteStrategy;
import io.icewake.index.IndexBudget;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.writer.Column;
import io.icewake.writer.MaintenanceJob;
import io.icewake.writer.MaintenanceOptions;
import io.icewake.writer.RowChange;
import io.icewake.writer.Shard;
import io.icewake.writer.ShardWriter;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableShape;
import io.icewake.writer.table.TableWriters;
import io.icewake.writer.table.WriterOptions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A REST catalog makes no commit conditional on the properties, where shards keep their places. */
class RestShardsTest {
  private static final TableIdentifier NAME = TableIdentifier.of("shop", "items");
  private static final Column ID = new Column(1, "id", Types.IntegerType.get());
  private static final int SHARDS = 6;
  private static final int COMMITS = 4;

  @TempDir Path folder;

  @Test
  void shardsThatRaceLoseNoColumnRowOrPosition() throws Exception {
    String warehouse = "file:" + folder;
    Catalog backend = Catalogs.open(new TargetSettings(warehouse, Map.of(), "shop", 2));
    try (RestServer server = new RestServer(backend)) {
      Catalog catalog = server.client(warehouse);
      ShardWriter paused = open(catalog, 0);
      paused.cover(new TableShape(List.of(ID), List.of(0)));

      IntStream.range(0, SHARDS)
          .mapToObj(
              index ->
                  CompletableFuture.runAsync(
                      () -> write(catalog, index), work -> new Thread(work).start()))
          .toList()
          .forEach(CompletableFuture::join);

      assertThatThrownBy(() -> paused.rows().commit("late", Map.of()))
          .isInstanceOf(StaleWriterException.class);
      assertThat(open(catalog, 0).stamps().values())
          .hasSize(SHARDS)
          .allMatch(stamp -> stamp.position().equals("at " + COMMITS));
      for (int index = 0; index < SHARDS; index++) {
        assertThat(
                WarehouseReader.rows(catalog.loadTable(NAME))
                    .where("id", "" + index)
                    .column("c" + index))
            .containsExactly("" + COMMITS);
      }
      Catalogs.close(catalog);
    }
    Catalogs.close(backend);
  }

  @Test
  void aShardSweepsOnlyItsOwnOrphansAndOnlyOnceItHasCommitted() throws Exception {
    Catalog catalog = Catalogs.open(new TargetSettings("file:" + folder, Map.of(), "shop", 2));
    write(catalog, 0);
    Path data = folder.resolve("shop/items/data");
    Path own = Files.createFile(data.resolve("shard-0-" + UUID.randomUUID() + "-1.parquet"));
    Path others = Files.createFile(data.resolve("shard-1-" + UUID.randomUUID() + "-1.parquet"));
    Path moved =
        Files.createFile(Files.createDirectory(data.resolveSibling("moved")).resolve("a.parquet"));

    maintain(open(catalog, 0, Duration.ofDays(2)));
    assertThat(own).exists();
    for (int days : List.of(2, 15)) {
      ShardWriter successor = open(catalog, 0, Duration.ofDays(days));
      successor.rows().commit("later", Map.of());
      maintain(successor);

      assertThat(own).doesNotExist();
      assertThat(others).exists();
      assertThat(Files.exists(moved)).isEqualTo(days == 2);
    }
    assertThat(WarehouseReader.rows(catalog.loadTable(NAME)).values()).hasSize(1);
    Catalogs.close(catalog);
  }

  private static void maintain(ShardWriter writer) {
    MaintenanceOptions options = new MaintenanceOptions(Duration.ofDays(1), 100, 1 << 20);
    for (Optional<MaintenanceJob> job = writer.rows().planMaintenance(options, true);
        job.isPresent();
        job = writer.rows().planMaintenance(options, true)) {
      job.get().run(() -> {});
      writer.rows().finishMaintenance(job.get());
    }
  }

  /** Adds a column of its own, and changes one row in every other commit. */
  private static void write(Catalog catalog, int index) {
    ShardWriter writer = open(catalog, index);
    Column own = new Column(2, "c" + index, Types.IntegerType.get());
    List<String> names =
        writer.cover(new TableShape(List.of(ID, own), List.of(0))).columns().stream()
            .map(Column::name)
            .toList();
    for (int commit = 1; commit <= COMMITS; commit++) {
      if (commit % 2 == 0) {
        Object[] row = new Object[names.size()];
        row[0] = index;
        row[names.indexOf(own.name())] = commit;
        writer.rows().apply(new RowChange.Insert(row), 0);
      }
      writer.rows().commit("at " + commit, Map.of());
    }
    writer.rows().close();
  }

  private static ShardWriter open(Catalog catalog, int index) {
    return open(catalog, index, Duration.ZERO);
  }

  private static ShardWriter open(Catalog catalog, int index, Duration later) {
    WriterOptions options = new WriterOptions("shop", 0, 2, DeleteStrategy.POSITION);
    return new TableWriters(
            catalog, options, new IndexBudget(1 << 20), Clock.offset(Clock.systemUTC(), later))
        .openShard(
            NAME,
            new TableOptions("shop.items", TableMode.MIRROR, List.of(), Map.of()),
            new Shard("items", index, SHARDS));
  }
}
