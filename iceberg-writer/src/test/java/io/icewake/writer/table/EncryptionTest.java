package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.index.DeleteStrategy;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableStateException;
import io.icewake.writer.TableWriter;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EncryptionTest {
  private final TableFixture bench = new TableFixture();

  @AfterEach
  void close() {
    bench.close();
  }

  @Test
  void aKeyAmongTheChosenPropertiesIsRefusedBeforeAnyFileIsWritten() {
    bench.properties = Map.of("encryption.key-id", "master");

    assertRefused(() -> bench.start(SHAPE, row(1, "a")));

    assertThat(bench.catalog.files).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"table-default,2", "table-default,3", "table-override,3"})
  void aKeyFromTheCatalogIsRefusedBeforeTheCopy(String prefix, int format) throws IOException {
    bench.use(DeleteStrategy.ADAPTIVE, format);
    try (InMemoryCatalog catalog = new InMemoryCatalog()) {
      catalog.initialize("test", Map.of(prefix + ".encryption.key-id", "master"));
      TableOptions table = new TableOptions("public.items", TableMode.MIRROR, List.of(), Map.of());
      try (TableWriter writer =
          new TableWriters(catalog, bench.options, bench.budget, bench.clock)
              .open(TableFixture.NAME, table)) {
        assertRefused(() -> writer.load(SHAPE, Instant.EPOCH));
      }
    }
  }

  @Test
  void aKeyThatAnotherEngineSetsStopsTheWriterBeforeItsNextFile() {
    bench.use(DeleteStrategy.ADAPTIVE, 3);
    bench.start(SHAPE, row(1, "a"));
    bench.insert(2, "b");
    bench.table().updateProperties().set("encryption.key-id", "master").commit();
    bench.catalog.calls.clear();

    assertRefused(bench::commit);
    assertRefused(bench::reopen);

    assertThat(bench.catalog.calls).noneMatch(call -> call.startsWith("write"));
  }

  private static void assertRefused(ThrowingCallable work) {
    assertThatThrownBy(work)
        .isInstanceOf(TableStateException.class)
        .hasMessageContainingAll("shop.items", "encryption.key-id");
  }
}
