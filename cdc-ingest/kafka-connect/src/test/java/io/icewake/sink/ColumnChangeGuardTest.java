package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.icewake.config.Settings;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.UpdateProperties;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ColumnChangeGuardTest extends SinkFixture {
  private static final Schema INT = Schema.OPTIONAL_INT32_SCHEMA;

  @ParameterizedTest
  @ValueSource(strings = {"mirror", "soft-delete"})
  void aRenamedColumnStopsTheTableAndThenKeepsItsValues(String mode) {
    cluster.properties.put("tables", "public.items: {mode: " + mode + "}");
    mirrorTenRows();
    source.delete(2);
    source.rename(Map.of("body", "text"));
    source.insert(20);
    String status = failure();
    assertThat(cluster.columns()).contains("body").doesNotContain("text");

    follow(status, "source.renamed");

    assertThat(cluster.columns()).contains("text").doesNotContain("body");
    cluster.assertMirrored();
    cluster.assertRows(mode.equals("mirror") ? Map.of() : source.gone, true);
  }

  @Test
  void aPartitionThatIsBehindWritesItsOlderRecordsIntoTheRenamedColumn() {
    cluster.kill(mirrorTenRows());
    source.insert(keyIn(1, 100));
    source.rename(Map.of("n", "m"));
    source.insert(keyIn(0, 100));
    cluster.start(0);
    String[] rename = setting(failure(), "source.renamed");
    cluster.close();
    cluster.properties.put(rename[0], rename[1]);

    cluster.run(cluster.start(0));
    cluster.run(cluster.start(1));

    cluster.assertMirrored();
  }

  @Test
  void aNameThatOnlyTheSlowerPartitionSawIsNotLost() {
    cluster.kill(mirrorTenRows());
    source.setColumn("draft", INT);
    source.insert(keyIn(1, 100));
    source.rename(Map.of("draft", "final"));
    source.insert(keyIn(0, 100));
    cluster.run(cluster.start(0));
    cluster.start(1);

    follow(failure(), "source.renamed");

    cluster.assertMirrored();
  }

  @Test
  void swappedNamesStopTheTable() {
    source.setColumn("m", Schema.OPTIONAL_INT64_SCHEMA);
    source.setColumn("n", Schema.OPTIONAL_INT64_SCHEMA);
    source.insert(1);
    source.rows.get(1).put("m", 7L);
    source.snapshot();
    cluster.run(cluster.start(0, 1));
    source.rename(Map.of("n", "m", "m", "n"));
    source.insert(2);

    String status = failure();
    assertThat(status).contains("changed place");
    restartWith(setting(status, "source.renamed")[0], "{\"n\": \"m\", \"m\": \"n\"}");

    cluster.assertMirrored();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aColumnWithADefaultStopsTheTableUntilASnapshotHasFilledIt(boolean optional) {
    cluster.properties.put("value.converter", ExactJsonConverter.class.getName());
    mirrorTenRows();
    SchemaBuilder type = SchemaBuilder.string();
    source.setColumn("state", (optional ? type.optional() : type).defaultValue("new").build());
    source.insert(20);
    String status = failure();
    assertThat(status).contains("state is new, and may have a default");
    assertThat(cluster.columns()).doesNotContain("state");

    source.snapshot();
    follow(status, "source.resent");
    cluster.assertMirrored();

    source.setColumn("state", null);
    source.insert(21);
    cluster.runAll();
    source.setColumn("state", type.build());
    source.insert(22);
    assertStops("state is new, and may have a default");
  }

  @Test
  void aRenamedColumnWhoseNameIsTakenAgainKeepsItsValues() {
    source.setColumn("last", INT);
    mirrorTenRows();
    source.rename(Map.of("last", "old"));
    source.setColumn("last", INT);
    source.insert(20);

    String status = failure();
    assertThat(status).contains("old came before an older column");

    restartWith(setting(status, "source.renamed")[0], "{\"last\": \"old\"}");
    cluster.assertMirrored();
  }

  @Test
  void aHistoryDoesNotTakeAHiddenColumnWhoseNameIsTakenAgain() {
    cluster.properties.put(
        "tables", "public.items: {mode: history, columns: {'*': keep, ssn: drop}}");
    source.setColumn("ssn", INT);
    mirrorTenRows();
    source.rename(Map.of("ssn", "old"));
    source.setColumn("ssn", INT);
    source.insert(20);

    assertStops("old came before an older column", "First give any new name");
    assertThat(cluster.columns()).doesNotContain("old");
  }

  @Test
  void aHistoryTakesAColumnWithADefaultAndKeepsOneThatIsDropped() {
    cluster.properties.put("tables", "public.items: {mode: history}");
    mirrorTenRows();
    source.setColumn("state", Schema.STRING_SCHEMA);
    source.insert(20);
    source.setColumn("n", null);
    source.insert(21);
    cluster.runAll();

    assertThat(cluster.records()).filteredOn(row -> row.getField("n") != null).hasSize(11);
    assertThat(cluster.records()).filteredOn(row -> row.getField("state") != null).hasSize(2);
  }

  @Test
  void aDroppedColumnIsDroppedAndItsNameBringsNoOldValueBack() {
    cluster.kill(mirrorTenRows());
    FakeWorker behind = cluster.start(1);
    source.insert(keyIn(1, 100));
    behind.poll(100);
    source.insert(keyIn(1, 200));
    source.setColumn("n", null);
    source.insert(keyIn(0, 100));
    cluster.run(cluster.start(0));
    cluster.runAll();
    assertThat(cluster.columns()).containsExactly("id", "body");
    cluster.assertMirrored();

    source.setColumn("n", INT);
    source.insert(keyIn(0, 300));
    follow(failure(), "source.resent");
    cluster.assertMirrored();
  }

  @Test
  void aGeneratedColumnThatOnlySnapshotsHaveIsLeftOut() {
    source.setColumn("doubled", INT);
    source.preload(1, 2, 3, 4);
    source.snapshot();
    cluster.run(cluster.start(0, 1));
    source.setColumn("doubled", null);
    source.touch(1);
    cluster.runAll();
    assertThat(cluster.columns()).doesNotContain("doubled");

    source.setColumn("doubled", Schema.INT32_SCHEMA);
    source.rows.values().forEach(row -> row.put("doubled", 2));
    source.snapshot();
    cluster.runAll();

    assertThat(cluster.columns()).doesNotContain("doubled");
    source.setColumn("doubled", null);
    cluster.assertMirrored();
  }

  @Test
  void paddingIsTakenOffValuesAndKeysOfAColumnThatIsKnownToBeFixed() {
    Schema fixed =
        SchemaBuilder.string().parameter("__debezium.source.column.type", "bpchar").build();
    Schema keys = SchemaBuilder.struct().field("id", fixed).build();
    source.setColumn("id", fixed);
    for (String id : List.of("ab  ", "cd  ")) {
      topic.send(
          0,
          new Struct(keys).put("id", id),
          source.value("r", Map.of("id", id, "body", "x ")),
          null);
    }
    cluster.run(cluster.start(0, 1));
    topic.send(0, new Struct(keys).put("id", "cd  "), source.value("d", null), null);
    cluster.runAll();

    assertThat(cluster.records())
        .extracting(row -> row.getField("id") + "|" + row.getField("body"))
        .containsExactly("ab|x ");
  }

  @Test
  void aTableWithNoStoredSchemasKeepsItsRowsAndItsApprovals() {
    String tables = "public.items: {columns: {n: drop}}";
    cluster.properties.put("tables", "public.items: {columns: {n: drop, '*': keep}}");
    mirrorTenRows();
    source.insert(keyIn(1, 100));
    source.setColumn("later", INT);
    source.insert(keyIn(0, 100));
    cluster.close();
    cluster.run(cluster.start(0));
    storeInFirstFormat(tables, "n");

    source.insert(keyIn(1, 200));
    restartWith("tables", tables);
    source.setColumn("n", null);
    cluster.assertMirrored();

    source.insert(keyIn(1, 300));
    source.setColumn("latest", INT);
    source.insert(keyIn(0, 300));
    assertThat(heldBack()).contains("held back: latest");
  }

  @Test
  void suchATableStopsIfARenameHasLeftItsOlderRowsNull() {
    mirrorTenRows();
    source.setColumn("m", INT);
    source.insert(20);
    cluster.runAll();
    storeInFirstFormat("");
    source.setColumn("n", null);
    source.rows.values().forEach(row -> row.putIfAbsent("m", 7));
    source.insert(21);
    cluster.start(0, 1);

    String status = failure();
    assertThat(status).contains("n went and m came");
    source.snapshot();
    follow(status, "source.resent");

    cluster.assertMirrored();
  }

  /** Leaves the table's properties as they were before it had a history of schemas. */
  private void storeInFirstFormat(String tables, String... hidden) {
    cluster.close();
    cluster.properties.put("tables", tables);
    Settings settings = SinkSettings.read(cluster.properties, 1L << 30).common();
    String digest = new TableRules(settings, new TableName("public", "items")).digest();
    UpdateProperties update = cluster.table().updateProperties().remove("icewake.source-schemas");
    for (String property : List.of("icewake.shard.0", "icewake.shard.1")) {
      ObjectNode shard =
          Json.read(cluster.table().properties().get(property), ObjectNode.class, "");
      ObjectNode notes = (ObjectNode) shard.get("notes");
      ObjectNode progress = Json.read(notes.get("sink").asText(), ObjectNode.class, "");
      progress.remove(List.of("tombstoneTime", "compaction"));
      progress.put("rules", digest).putPOJO("hiddenColumns", hidden);
      notes.put("sink", Json.write(progress));
      update.set(property, Json.write(shard));
    }
    update.commit();
  }
}
