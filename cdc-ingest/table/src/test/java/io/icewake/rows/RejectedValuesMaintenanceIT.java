package io.icewake.rows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.catalog.InternalTables;
import io.icewake.source.RejectedValue;
import io.icewake.source.TableName;
import io.icewake.writer.TableStateException;
import java.io.IOException;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.junit.jupiter.api.Test;

class RejectedValuesMaintenanceIT {
  private static final TableName SOURCE = new TableName("public", "items");

  @Test
  void noPlainValueIsWrittenToATableThatAsksForEncryption() throws IOException {
    try (InMemoryCatalog catalog = new InMemoryCatalog()) {
      catalog.initialize(
          "test",
          Map.of("table-override.format-version", "3", "table-default.encryption.key-id", "k"));
      RejectedValues values = new RejectedValues(catalog, "shop", SOURCE, 0);
      values.add("1", "price", new RejectedValue("NaN", "not a number"), 0);

      assertThatThrownBy(values::stage)
          .isInstanceOf(TableStateException.class)
          .hasMessageContainingAll("icewake.rejected_values", "encryption.key-id");
    }
  }

  @Test
  void filesAndSnapshotsLevelOffAndNoBatchIsPublishedTwiceHoweverOld() throws IOException {
    try (InMemoryCatalog catalog = new InMemoryCatalog()) {
      catalog.initialize("test", Map.of("warehouse", "memory://" + UUID.randomUUID()));
      RejectedValues values = new RejectedValues(catalog, "shop", SOURCE, 0);
      List<List<String>> batches = new ArrayList<>();
      for (int key = 0; key < 200; key++) {
        if (key == 100) {
          catalog
              .loadTable(InternalTables.REJECTED_VALUES)
              .updateProperties()
              .set("format-version", "3")
              .commit();
        }
        values.add("key " + key, "price", new RejectedValue("NaN", "not a number"), 0);
        batches.add(values.stage());
        values.publish(batches.get(key));
      }
      Table table = catalog.loadTable(InternalTables.REJECTED_VALUES);
      String oldList = table.snapshots().iterator().next().manifestListLocation();

      for (Duration later : List.of(Duration.ofMinutes(2), Duration.ofHours(2))) {
        assertThat(((InMemoryFileIO) table.io()).fileExists(oldList)).isTrue();
        RejectedValuesMaintenance.afterAppend(table, Clock.offset(Clock.systemUTC(), later));
        batches.forEach(new RejectedValues(catalog, "shop", SOURCE, 0)::publish);
      }

      table.refresh();
      assertThat(((InMemoryFileIO) table.io()).fileExists(oldList)).isFalse();
      assertThat(table.history()).hasSizeLessThan(200);
      assertThat(table.newScan().planFiles()).hasSizeLessThan(24);
      assertThat(table.currentSnapshot().allManifests(table.io())).hasSizeLessThan(40);
      assertThat(IcebergGenerics.read(table).build())
          .extracting(row -> row.getField("row_key"))
          .containsExactlyInAnyOrderElementsOf(
              IntStream.range(0, 200).mapToObj(key -> "key " + key).toList());
    }
  }
}
