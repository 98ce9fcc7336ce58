package io.icewake.writer.example;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.junit.jupiter.api.Test;

class PricesTest {
  @Test
  void theExampleLeavesTheUpdatedRowAlone() throws IOException {
    try (InMemoryCatalog catalog = new InMemoryCatalog()) {
      catalog.initialize("example", Map.of());

      Prices.write(catalog);

      Table table = catalog.loadTable(TableIdentifier.of("shop", "prices"));
      assertThat(IcebergGenerics.read(table).build())
          .map(row -> row.getField("item") + " " + row.getField("cents"))
          .containsExactly("tea 380");
      assertThat(table.currentSnapshot().summary()).containsValue("offset 4");
    }
  }

  @Test
  void theManualShowsThisVeryCode() throws IOException {
    String page = Files.readString(Path.of("../docs/library.md"));
    String source =
        Files.readString(Path.of("src/test/java/io/icewake/writer/example/Prices.java"));

    assertThat(page.split("```java\n|```\n")[1])
        .isEqualTo(
            source.substring(source.indexOf("  static void"), source.lastIndexOf('}')).indent(-2));
  }
}
