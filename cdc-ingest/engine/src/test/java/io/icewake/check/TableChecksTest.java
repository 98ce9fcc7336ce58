package io.icewake.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.testing.SampleRow;
import io.icewake.testing.SampleSettings;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class TableChecksTest {
  private static final TableName PLAIN = new TableName("public", "order_lines");
  private static final TableName DASHED = new TableName("public", "order-lines");

  @Test
  void collidingNamesAreBothRefused() {
    DiscoveredTables reviewed = review("", Set.of(), PLAIN, DASHED);

    assertThat(reviewed.tables()).isEmpty();
    assertThat(reviewed.leftOut().get(PLAIN).advice()).contains("order-lines", "`name`");
  }

  @Test
  void aMirroredTableKeepsItsNameAgainstANewcomer() {
    assertThat(review("", Set.of(PLAIN), PLAIN, DASHED).leftOut()).containsOnlyKeys(DASHED);
  }

  @Test
  void aNameSettingPartsThem() {
    assertThat(
            review("tables: {public.order-lines: {name: other}}", Set.of(), PLAIN, DASHED).tables())
        .hasSize(2);
  }

  @Test
  void icewakesOwnTablesCannotBeTaken() {
    TableName own = new TableName("icewake", "rejected_values");

    assertThat(review("", Set.of(), own).leftOut()).containsOnlyKeys(own);
  }

  @Test
  void aMisspeltColumnRuleKeepsTheTableFromBeingCopied() {
    DiscoveredTables reviewed =
        review("tables: {'public.*': {columns: {SSN: drop}}}", Set.of(), PLAIN);

    assertThat(reviewed.leftOut().get(PLAIN).advice()).contains("SSN");
  }

  @Test
  void aColumnThatDiffersFromARuleOnlyInCaseNeedsOneOfItsOwn() {
    String rules = "tables: {'public.*': {columns: {SSN: drop%s}}}";

    TableName other = new TableName("public", "other");

    assertThat(review(rules.formatted(""), Set.of(other), PLAIN, other).leftOut())
        .hasEntrySatisfying(PLAIN, one -> assertThat(one.advice()).contains("only in case"))
        .hasSize(1);
    assertThat(review(rules.formatted(", ssn: keep"), Set.of(other), PLAIN, other).leftOut())
        .isEmpty();
    DiscoveredTables mirrored = review(rules.formatted(""), Set.of(PLAIN), PLAIN);
    assertThat(mirrored.leftOut()).isEmpty();
    assertThat(mirrored.findings()).anyMatch(one -> one.advice().contains("only in case"));
  }

  @Test
  void aKeyColumnCannotBeDropped() {
    assertThat(review("tables: {'*': {columns: {id: drop}}}", Set.of(), PLAIN).leftOut())
        .containsOnlyKeys(PLAIN);
  }

  @Test
  void partitionColumnsMustExist() {
    String settings = "tables: {'*': {partition-by: [id, 'truncate(2, ssn)', 'day(\"made at\")']}}";

    assertThat(review(settings, Set.of(), PLAIN).findings())
        .singleElement()
        .satisfies(finding -> assertThat(finding.message()).contains("names made at,"));
  }

  @Test
  void aPartitionColumnThatAMirroredTableHasLostStopsNothing() {
    assertThat(review("tables: {'*': {partition-by: gone}}", Set.of(PLAIN), PLAIN).findings())
        .map(Finding::severity)
        .containsExactly(Finding.Severity.WARNING);
  }

  private static DiscoveredTables review(
      String settings, Set<TableName> mirrored, TableName... names) {
    TableShape shape =
        new TableShape(
            List.of(
                new Column(1, "id", Types.IntegerType.get()),
                new Column(2, "ssn", Types.StringType.get())),
            List.of(0));
    List<SourceTable> tables =
        Stream.of(names)
            .map(name -> new SourceTable(name, name.table(), shape, new SampleRow.Version(0)))
            .toList();
    return TableChecks.review(
        SampleSettings.of("", settings),
        new DiscoveredTables(tables, Map.of(), List.of(), Map.of()),
        mirrored);
  }
}
