package io.icewake.plugin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.PluginFolder;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.failure.SetupException;
import io.icewake.source.Source;
import io.icewake.text.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConnectorSettingsTest {
  @TempDir Path folder;

  @Test
  void everySettingThatWouldLoseDataIsRefusedByNameAndNotByValue() throws IOException {
    Map<String, String> bad =
        Map.of(
            "skipped.operations", "d",
            "snapshot.mode", "never",
            "capture.mode", "change_streams",
            "cursor.oversize.handling.mode", "SKIP",
            "decimal.handling.mode", "double",
            "transforms", "unwrap",
            "heartbeat.interval.ms", "0",
            "snapshot.select.statement.overrides.a.b", "select 1",
            "mongodb.connection.string", "mongodb://u:s3cret@db/?readPreference=primaryPreferred");
    Settings settings = settings(bad);

    assertThatThrownBy(() -> new ConnectorSettings(settings, () -> "C"))
        .isInstanceOf(SetupException.class)
        .hasMessageContainingAll(bad.keySet().toArray(String[]::new))
        .hasMessageNotContaining("s3cret");
  }

  @Test
  void aSettingThatDiscardsTransactionsIsRefusedUnlessItIsOff() throws IOException {
    Map<String, String> off =
        Map.of(
            "log.mining.transaction.retention.ms", "0",
            "log.mining.buffer.transaction.events.threshold", "0",
            "gtid.source.filter.dml.events", "false");
    assertThat(new ConnectorSettings(settings(off), () -> "C").forLog()).containsAllEntriesOf(off);
    List<String> keys = new ArrayList<>(off.keySet());
    keys.add("log.mining.username.exclude.list");
    for (String key : keys) {
      Settings settings = settings(Map.of(key, "1000"));
      assertThatThrownBy(() -> new ConnectorSettings(settings, () -> "C"))
          .hasMessageContaining(key);
    }
  }

  @Test
  void aCopyOfMongoDbReadsOnlyWhatAMajorityHas() throws IOException {
    Map<String, String> urls =
        Map.of(
            "mongodb://db", "mongodb://db/?readConcernLevel=majority",
            "mongodb://db/shop", "mongodb://db/shop?readConcernLevel=majority",
            "mongodb://db/?readPreference=primary",
                "mongodb://db/?readPreference=primary&readConcernLevel=majority",
            "mongodb://db/?readConcernLevel=majority", "mongodb://db/?readConcernLevel=majority");

    for (Map.Entry<String, String> url : urls.entrySet()) {
      Settings settings = settings(Map.of(MongoSettings.URL, url.getKey()));
      Map<String, String> common = new ConnectorSettings(settings, () -> "C").forSnapshot(null);
      assertThat(new MongoSettings(settings).configure(common))
          .containsEntry(MongoSettings.URL, url.getValue());
    }
  }

  @Test
  void aSnapshotsPatternMatchesOnlyItsTable() throws IOException {
    String pattern =
        new ConnectorSettings(settings(Map.of()), () -> "C")
            .forSnapshot("a.b,(c\\E😀")
            .get("snapshot.include.collection.list");

    assertThat("a.b,(c\\E😀").matches(pattern);
    assertThat("axb,(c\\E😀").doesNotMatch(pattern);
    assertThat(pattern).doesNotContain(",");
  }

  @Test
  void aFolderWithoutAConnectorIsNamedWithTheFix() throws IOException {
    Settings settings = settings(Map.of());
    try (Source source =
        PluginSource.sources(settings, (PluginFolder) settings.source().location())
            .apply(settings)) {
      assertThatThrownBy(source::inspect).hasMessageContaining("plugin is not a folder. Unpack");
      Files.createDirectory(folder.resolve("plugin"));
      assertThatThrownBy(source::inspect).hasMessageContaining("declares no source connector");
    }
  }

  private Settings settings(Map<String, String> debezium) throws IOException {
    Map<String, Object> file =
        Map.of(
            "name", "shop",
            "source", Map.of("plugin", "plugin", "debezium", debezium),
            "target", Map.of("warehouse", "lake"));
    return SettingsFile.read(
        Files.writeString(folder.resolve("icewake.yaml"), Json.write(file)), Map.of(), 1L << 32);
  }
}
