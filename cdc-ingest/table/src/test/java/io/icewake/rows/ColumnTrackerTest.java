package io.icewake.rows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.source.ColumnMatch;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.testing.SampleSettings;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Of a source that knows columns only by name, as MySQL and the plug-ins may. */
class ColumnTrackerTest {
  private static final TableName NAME = new TableName("s", "t");
  private static final String RULES = "s.t: {columns: {ssn: drop}}";

  @ParameterizedTest
  @CsvSource({
    "NAME, id ssn name city, id name city",
    "NAME, id ssn name city born, id name city",
    "NAME, id tax_id name city, id name city",
    "NAME, id old_ssn name city ssn, id name city",
    "NAME, id name ssn city, id city",
    "NAME, id name city, id city",
    "NAME, id ssn city, id city",
    "REPLACED, id born ssn name city, id name city",
    "REPLACED, id name city, id name city",
    "REPLACED, id name ssn city, id city"
  })
  void onlyAColumnThatCannotBeTheHiddenOneIsMirrored(
      ColumnMatch match, String now, String mirrored) {
    assertThat(mirrored(RULES, match, "id ssn name city", now)).isEqualTo(mirrored);
  }

  @Test
  void aRuleOfItsOwnApprovesAColumnThatWasInDoubt() {
    assertThat(
            mirrored(
                "s.t: {columns: {ssn: drop, name: keep}}",
                ColumnMatch.NAME,
                "id ssn name",
                "id name ssn"))
        .isEqualTo("id name");
  }

  @ParameterizedTest
  @CsvSource({
    "NAME, id a b, id a b",
    "LOST, id a b, id a",
    "LOST, id a b logged, id a logged",
    "NAME, id b, id",
    "FOLLOWED, id a b, id a",
    "REPLACED, id a b, id a"
  })
  void aTableWithNoRulesGainsColumnsUnlessItMayBeAnotherTable(
      ColumnMatch match, String now, String mirrored) {
    assertThat(mirrored(RULES.replace("s.t", "s.u"), match, "id a", now)).isEqualTo(mirrored);
  }

  @Test
  void aCopyAfterARestartTakesOnlyTheNewColumnsThatTheLogHadShown() {
    ColumnTracker tracker = tracker(RULES.replace("s.t", "s.u"), ColumnMatch.FOLLOWED);
    DecidedTable committed = new DecidedTable(table("id"), tracker.first(null, table("id")));
    TableApproval logged = new TableApproval(NAME, "t", true, tracker.first(null, table("id a")));

    assertThat(mirrored(tracker.afterSnapshot(committed, logged, table("id a ssn"))))
        .isEqualTo("id a");
    assertThat(mirrored(tracker.first(logged, table("id a ssn")))).isEqualTo("id a");
  }

  @Test
  void aHistoryWaitsRatherThanLoseAColumnAndSoDoesATableWhoseKeyIsNew() {
    assertThatThrownBy(
            () ->
                mirrored(
                    "s.t: {mode: history, columns: {ssn: drop}}",
                    ColumnMatch.NAME,
                    "id ssn name",
                    "id name ssn"))
        .isInstanceOf(HeldBackException.class)
        .hasMessageContainingAll("name", "past values");
    assertThatThrownBy(() -> mirrored(RULES, ColumnMatch.REPLACED, "id ssn", "tax_id"))
        .isInstanceOf(HeldBackException.class)
        .hasMessageContainingAll("tax_id", "Its key");
  }

  private static String mirrored(String settings, ColumnMatch match, String before, String after) {
    ColumnTracker tracker = tracker(settings, match);
    DecidedTable first = new DecidedTable(table(before), tracker.first(null, table(before)));
    return mirrored(tracker.afterSnapshot(first, null, table(after)));
  }

  private static ColumnTracker tracker(String settings, ColumnMatch match) {
    Source source =
        (Source)
            Proxy.newProxyInstance(
                Source.class.getClassLoader(),
                new Class<?>[] {Source.class},
                (proxy, method, arguments) ->
                    switch (method.getName()) {
                      case "columnMatch" -> match;
                      case "addedColumns" -> List.of("logged");
                      default -> Map.of();
                    });
    return new ColumnTracker(
        source, new TableRules(SampleSettings.of("", "tables: {" + settings + "}"), NAME));
  }

  private static String mirrored(ColumnDecisions decisions) {
    return decisions.columns().stream()
        .filter(column -> column.treatment().isMirrored())
        .map(ColumnDecision::name)
        .collect(Collectors.joining(" "));
  }

  private static SourceTable table(String names) {
    List<Column> columns =
        Stream.of(names.split(" "))
            .map(name -> new Column(Math.abs(name.hashCode()), name, Types.StringType.get()))
            .toList();
    return new SourceTable(NAME, "t", new TableShape(columns, List.of(0)), () -> "");
  }
}
