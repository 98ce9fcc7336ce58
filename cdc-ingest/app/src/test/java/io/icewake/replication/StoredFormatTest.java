package io.icewake.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.apply.WriterSettings;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.launch.PipelineFactory;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.TableRules;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.writer.Column;
import io.icewake.writer.Stamp;
import io.icewake.writer.TableWriter;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Clock;
import java.util.Map;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.junit.jupiter.api.Test;

/** The fixture is the metadata that a real run wrote. It must never be written again. */
class StoredFormatTest {
  @Test
  void aTableOfFormat1IsTakenUpWithoutANewCopy() throws IOException {
    Settings settings =
        SettingsFile.parse(
            "{source: {url: 'postgresql://cdc@localhost/big'}, target: {warehouse: .}}",
            Path.of("."),
            Map.of(),
            1L << 30);
    TableRules rules = new TableRules(settings, new TableName("public", "orders"));
    InMemoryCatalog catalog = new InMemoryCatalog();
    catalog.initialize("test", Map.of());
    catalog.createNamespace(rules.identifier().namespace());
    String location = "file:/warehouse/public/orders/metadata/00000-stored.metadata.json";
    try (InputStream stored = getClass().getResourceAsStream("format-1.metadata.json")) {
      new InMemoryFileIO().addFile(location, stored.readAllBytes());
    }
    catalog.registerTable(rules.identifier(), location);

    try (Source source = PipelineFactory.source(settings);
        TableWriter writer =
            WriterSettings.writers(settings, catalog, Long.MAX_VALUE, Clock.systemUTC())
                .open(rules.identifier(), rules.options())) {
      Stamp stamp = writer.stamp().orElseThrow();
      CommitMetadata notes = CommitMetadata.of(stamp);
      SourceTable table = source.decoder(notes.source().table(source)).table();

      assertThat(notes.areOutdatedBy(rules)).isFalse();
      assertThat(notes.decided(source, rules).decisions())
          .isEqualTo(ColumnDecisions.approving(table.shape()));
      assertThat(source.position(stamp.position()).text()).isEqualTo(stamp.position());
      assertThat(table.shape().columns()).extracting(Column::name).startsWith("id").hasSize(8);
      assertThat(writer.reshape(table.shape())).isTrue();
      assertThat(writer.hasChanges()).isFalse();
      assertThat(writer.stats().rows()).isEqualTo(1_000_000);
    }
  }
}
