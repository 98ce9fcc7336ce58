package io.icewake.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.TargetSettings;
import java.nio.file.Path;
import java.util.Map;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SharedHadoopCatalogTest {
  private static final TableIdentifier NAME = TableIdentifier.of("shop", "items");

  @TempDir Path folder;

  @Test
  void aProcessWhoseVersionIsDeletedCatchesUpAndCannotForkTheTable() {
    Catalog catalog =
        Catalogs.open(new TargetSettings("file:" + folder, Map.of("type", "hadoop"), "shop", 2));
    Table busy =
        catalog
            .buildTable(NAME, new Schema(Types.NestedField.optional(1, "id", Types.LongType.get())))
            .withProperty(TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED, "true")
            .withProperty(TableProperties.METADATA_PREVIOUS_VERSIONS_MAX, "1")
            .create();
    Table reader = catalog.loadTable(NAME);
    TableOperations writer = ((HasTableOperations) catalog.loadTable(NAME)).operations();
    TableMetadata stale = writer.current();
    for (int round = 1; round <= 4; round++) {
      busy.updateProperties().set("round", "" + round).commit();
    }

    TableMetadata fork = TableMetadata.buildFrom(stale).setProperties(Map.of("a", "b")).build();
    assertThatThrownBy(() -> writer.commit(stale, fork)).isInstanceOf(CommitFailedException.class);
    reader.refresh();
    assertThat(reader.properties()).containsEntry("round", "4");
    catalog.dropTable(NAME);
    assertThatThrownBy(reader::refresh).isInstanceOf(NoSuchTableException.class);
    Catalogs.close(catalog);
  }
}
