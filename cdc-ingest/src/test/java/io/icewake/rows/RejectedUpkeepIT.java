package io.icewake.rows;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.catalog.OwnTables;
import io.icewake.source.Rejected;
import io.icewake.source.TableName;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.junit.jupiter.api.Test;

class RejectedUpkeepIT {
  private static final TableName SOURCE = new TableName("public", "items");

  @Test
  void filesAndSnapshotsLevelOffAndNoBatchIsPublishedTwiceHoweverOld() throws IOException {
    try (InMemoryCatalog catalog = new InMemoryCatalog()) {
      catalog.initialize("test", Map.of("warehouse", "memory://" + UUID.randomUUID()));
      RejectedValues values = new RejectedValues(catalog, "shop", SOURCE, 0);
      List<List<String>> batches = new ArrayList<>();
      for (int key = 0; key < 200; key++) {
        values.add("key " + key, "price", new Rejected("NaN", "not a number"), 0);
        batches.add(values.stage());
        values.publish(batches.get(key));
      }
      batches.forEach(new RejectedValues(catalog, "shop", SOURCE, 0)::publish);

      Table table = catalog.loadTable(OwnTables.REJECTED_VALUES);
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
