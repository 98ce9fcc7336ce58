package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.kafka.connect.data.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ColumnApprovalsTest extends SinkFixture {
  private static final Schema INT = Schema.OPTIONAL_INT32_SCHEMA;
  private static final String HIDES_N = "public.items: {columns: {n: drop}}";

  @Test
  void aLaterTableWaitsWhileTheOthersGoOnAndLosesNothing() {
    cluster.properties.put("tables", HIDES_N);
    FakeSource copy = cluster.addTable("copy");
    FakeWorker worker = mirrorTenRows();
    worker.assign(List.of(FakeCluster.partitionOf("copy")));
    copy.insert(1, 2);
    source.insert(20);

    String advice = heldBack();
    assertThat(cluster.catalog.tableExists(TableIdentifier.of("public", "copy"))).isFalse();
    assertThat(cluster.records()).hasSize(11);
    assertThat(worker.paused).containsExactly(FakeCluster.partitionOf("copy"));
    assertThat(worker.metric("held-back-partitions")).isEqualTo(1L);

    String approval = setting(advice, "tables")[1];
    assertThat(approval)
        .isEqualTo("{'public.copy': {columns: {'id': keep, 'n': drop, 'body': keep}}}");
    restartWith("tables", "{" + HIDES_N + ", " + approval.substring(1))
        .assign(List.of(FakeCluster.partitionOf("copy")));
    cluster.runAll();
    assertThat(cluster.records("copy")).hasSize(2);
  }

  @Test
  void aMisspeltTableNameLetsNoValueOut() {
    cluster.properties.put("tables", "public.itmes: {columns: {n: drop}}");
    source.insert(1);
    cluster.start(0, 1);

    assertThat(heldBack()).contains("public.items is held back");
    assertThat(cluster.catalog.tableExists(FakeCluster.TABLE)).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"keep, 3", "hash, 3", "drop, 2"})
  void aLaterColumnWaitsForAnyRuleAndTheChangesBeforeItDoNot(String rule, int columns) {
    cluster.properties.put("hash-secret", "long and random");
    cluster.properties.put("tables", HIDES_N);
    mirrorTenRows();
    source.insert(keyIn(0, 100));
    source.setColumn("copy_of_n", INT);
    source.insert(keyIn(0, 200), keyIn(1, 200));

    assertThat(heldBack()).contains("tables={'public.items': {columns: {'copy_of_n': keep}}}");
    assertThat(cluster.columns()).containsExactly("id", "body");
    assertThat(cluster.records()).hasSize(11);

    restartWith("tables", "public.items: {columns: {n: drop, copy_of_n: " + rule + "}}");
    assertThat(cluster.columns()).hasSize(columns);
    assertThat(cluster.records()).hasSize(13);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"'*': drop, id: keep, body: keep | id body", "'*': keep, n: drop | id body later"},
      quoteCharacter = '"')
  void aRuleForAllColumnsSettlesTablesAndColumnsAheadOfTime(String rules, String columns) {
    cluster.properties.put("tables", "{'public.*': {columns: {" + rules + "}}}");
    mirrorTenRows();
    source.setColumn("later", INT);
    source.insert(20);
    cluster.runAll();

    assertThat(cluster.columns()).containsExactly(columns.split(" "));
    assertThat(cluster.records()).hasSize(11);
  }

  @Test
  void aHiddenColumnThatTakesAnApprovedNameIsHeldBack() {
    cluster.properties.put("tables", HIDES_N);
    source.setColumn("plain", INT);
    mirrorTenRows();
    source.rename(Map.of("n", "plain", "plain", "n"));
    source.insert(20);
    assertThat(heldBack()).contains("held back: plain");
    assertThat(cluster.records()).hasSize(10);
  }

  @ParameterizedTest
  @ValueSource(strings = {"mirror", "history"})
  void aDroppedColumnsApprovalDoesNotPassToTheNextOfItsName(String mode) {
    cluster.properties.put("tables", "public.items: {mode: " + mode + ", columns: {n: drop}}");
    source.setColumn("plain", INT);
    mirrorTenRows();
    source.setColumn("plain", null);
    source.insert(keyIn(0, 100));
    cluster.runAll();
    source.rename(Map.of("n", "plain"));
    source.insert(keyIn(1, 100));

    assertThat(heldBack()).contains("held back: plain");
    assertThat(cluster.records()).hasSize(11);
  }

  @Test
  void aRuleThatHasNeverMatchedIsRefusedUnlessEveryColumnHasItsOwn() {
    cluster.properties.put("tables", "public.items: {columns: {bdy: drop}}");
    source.insert(keyIn(0, 0), keyIn(1, 0));
    cluster.start(0, 1);
    assertStops("a rule for bdy, which has never matched", "if only keep: id, n, body.");
    assertThat(cluster.catalog.tableExists(FakeCluster.TABLE)).isFalse();

    restartWith("tables", "public.items: {columns: {bdy: drop, id: keep, n: keep, body: keep}}");
    cluster.assertMirrored();

    restartWith("tables", "public.items: {columns: {bdy: drop}}");
    source.insert(100);
    assertStops("a rule for bdy, which has never matched");
  }

  @ParameterizedTest
  @ValueSource(strings = {"drop", "hash"})
  void aRuleWhoseColumnTheSourceHasDroppedIsNotRefused(String rule) {
    cluster.properties.put("hash-secret", "long and random");
    cluster.properties.put("tables", "public.items: {columns: {n: " + rule + "}}");
    mirrorTenRows();
    source.setColumn("n", null);
    source.insert(20);
    cluster.runAll();
    cluster.close();
    source.insert(21);
    cluster.run(cluster.start(0, 1));

    cluster.assertMirrored();
  }

  @Test
  void aGlobsRuleNeedsAMatchInOneTableOfAnyTask() {
    cluster.properties.put("tables", "{'public.*': {columns: {'*': keep, ssn: drop}}}");
    source.insert(1);
    cluster.start(0, 1);
    assertThat(heldBack()).contains("public.* has a rule for ssn, which has never matched");
    assertThat(cluster.catalog.tableExists(FakeCluster.TABLE)).isFalse();

    FakeSource people = cluster.addTable("people");
    people.setColumn("ssn", INT);
    people.insert(1);
    cluster.start().assign(List.of(FakeCluster.partitionOf("people")));
    cluster.runAll();

    cluster.assertMirrored();
    assertThat(cluster.records("people").get(0).struct().field("ssn")).isNull();
    assertThat(cluster.workers.get(0).metric("held-back-partitions")).isEqualTo(0L);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "n: keep, body: drop",
        "n: hash",
        "n: drop, body: hash",
        "n: drop, '*': drop, id: keep"
      })
  void aRuleThatWouldChangeTheStoredRowsIsRefused(String rules) {
    cluster.properties.put("hash-secret", "long and random");
    cluster.properties.put("tables", HIDES_N);
    mirrorTenRows();

    assertThatThrownBy(() -> restartWith("tables", "public.items: {columns: {" + rules + "}}"))
        .hasMessageContaining("Change them back");
  }

  @Test
  void aMirroredTableStaysApprovedWhenAnotherGetsRules() {
    mirrorTenRows();
    source.setColumn("later", INT);
    source.insert(20);
    restartWith("tables", "public.people: {columns: {ssn: drop}}");

    cluster.assertMirrored();
  }
}
