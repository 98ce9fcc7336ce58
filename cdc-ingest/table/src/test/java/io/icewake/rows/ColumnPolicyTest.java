package io.icewake.rows;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.Settings;
import io.icewake.source.ColumnOrder;
import io.icewake.source.TableName;
import io.icewake.testing.SampleSettings;
import io.icewake.text.Json;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ColumnPolicyTest {
  private static final TableName STAFF = new TableName("hr", "staff");
  private static final TableName NOTES = new TableName("hr", "notes");
  private static final TableShape FIRST = shape("id pay team");

  /** A column's id is its place, and a dash stands where one was dropped. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          pay: drop                         | id pay team bonus   | KEEP DROP KEEP HOLD_NEW
          pay: drop                         | id wage unit        | KEEP DROP KEEP
          pay: drop                         | id team pay         | KEEP DROP DROP
          pay: drop                         | id pay - team       | KEEP DROP HOLD_NEW
          pay: drop                         | id - team pay       | KEEP KEEP DROP
          pay: drop, team: keep             | id team -           | KEEP HOLD_HIDDEN
          pay: drop, team: hash             | id team pay         | KEEP HOLD_HIDDEN DROP
          pay: hash, team: keep             | id team -           | KEEP HASH
          pay: drop, '*': keep              | id wage team bonus  | KEEP DROP KEEP KEEP
          id: keep, '*': hash               | id wage team bonus  | KEEP HASH HASH HASH
          id: keep, team: keep, '*': drop   | id pay unit bonus   | KEEP DROP KEEP DROP
          id: keep, team: keep, '*': drop   | id team -           | KEEP HOLD_HIDDEN
          team: keep                        | id pay team bonus   | KEEP KEEP KEEP KEEP
          """)
  void aSchemaChangeShowsNothingThatWasNotApproved(String rules, String later, String expected) {
    ColumnPolicy policy = policy(rules);

    ColumnDecisions decided = policy.decide(first(policy), shape(later));

    assertThat(treatments(decided)).isEqualTo(expected);
    assertThat(policy.decide(decided, shape(later))).isEqualTo(decided);
    assertThat(Json.read(Json.write(decided), ColumnDecisions.class, "")).isEqualTo(decided);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          pay: drop, bonus: keep   | KEEP DROP KEEP KEEP
          pay: drop, bonus: hash   | KEEP DROP KEEP HASH
          pay: drop, '*': keep     | KEEP DROP KEEP KEEP
          wage: keep, bonus: drop  | KEEP KEEP KEEP DROP
          bonus: drop, '*': keep   | KEEP HOLD_HIDDEN KEEP DROP
          """)
  void laterSettingsSettleWhatWasRenamedOrHeldBack(String rules, String expected) {
    TableShape later = shape("id wage team bonus");
    ColumnDecisions held = policy("pay: drop").decide(first(policy("pay: drop")), later);

    assertThat(treatments(policy(rules).decide(held, later))).isEqualTo(expected);
  }

  @Test
  void aTableWithoutRulesTakesNewColumnsButNotASuccessorsOrAHiddenRow() {
    ColumnPolicy policy = new ColumnPolicy(settings("pay: drop").tables(), NOTES);
    TableShape wider = shape("id pay team bonus");

    assertThat(policy.decide(first(policy), wider).hidesAny()).isFalse();
    assertThat(treatments(policy.decide(first(policy).byName(wider), wider)))
        .isEqualTo("KEEP KEEP KEEP HOLD_NEW");
    assertThat(
            treatments(
                policy.decide(first(policy), FIRST, Map.of(2, Set.of(STAFF), 3, Set.of(NOTES)))))
        .isEqualTo("KEEP HOLD_HIDDEN KEEP");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          hr.notes: {mode: history}           | false
          hr.*: {columns: {pay: drop}}        | false
          hr.notes: {columns: {}}             | true
          hr.notes: {columns: {id: keep}}     | true
          hr.*: {columns: {'*': keep}}        | true
          '*': {columns: {'*': drop}}         | true
          """)
  void aLaterTableNeedsItsOwnEntryOrARuleForAllColumns(String entry, boolean admitted) {
    Settings settings =
        SampleSettings.of("", "tables: {hr.staff: {columns: {pay: drop}}, " + entry + "}");

    assertThat(new ColumnPolicy(settings.tables(), NOTES).admitsLaterTable()).isEqualTo(admitted);
  }

  @ParameterizedTest
  @CsvSource({"a b c d, ''", "a c, ''", "a x c, ''", "a c b, b c", "a c x, c", "a x b c, b c"})
  void aNameProvesAColumnOnlyInItsOldPlace(String after, String unproven) {
    assertThat(ColumnOrder.unproven(List.of("a", "b", "c"), List.of(after.split(" "))))
        .containsExactlyInAnyOrder(unproven.isEmpty() ? new String[0] : unproven.split(" "));
  }

  @Test
  void thePrintedYamlApprovesOddNamesAndNothingElse() {
    TableName odd = new TableName("h*r", "${HOME} \"x\"\\\n");
    List<String> columns = List.of("a: b, #c", "${USER}", "tab\t\u00a0\u200b", "no");
    String fix = HeldBackAdvice.table(new ColumnPolicy(List.of(), odd), columns).fix();

    Settings approved = SampleSettings.of("", fix.substring(fix.indexOf("tables: ")));

    assertThat(approved.table(odd.schema(), odd.table()).columns()).containsOnlyKeys(columns);
    assertThat(approved.table("hxr", odd.table()).columns()).isEmpty();
  }

  @Test
  void thePrintedYamlKeepsHidingANameThatIsHiddenElsewhere() {
    ColumnPolicy backup =
        new ColumnPolicy(settings("pay: drop, team: hash").tables(), new TableName("hr", "backup"));

    assertThat(HeldBackAdvice.table(backup, List.of("id", "pay", "team")).fix())
        .endsWith("{\"id\": keep, \"pay\": drop, \"team\": hash}}}");
  }

  private static Settings settings(String rules) {
    return SampleSettings.of("", "hash-secret: s\ntables: {hr.staff: {columns: {" + rules + "}}}");
  }

  private static ColumnPolicy policy(String rules) {
    return new ColumnPolicy(settings(rules).tables(), STAFF);
  }

  private static ColumnDecisions first(ColumnPolicy policy) {
    return policy.decide(ColumnDecisions.approving(FIRST), FIRST);
  }

  private static String treatments(ColumnDecisions decisions) {
    return decisions.columns().stream()
        .map(column -> column.treatment().name())
        .collect(Collectors.joining(" "));
  }

  private static TableShape shape(String names) {
    List<Column> columns = new ArrayList<>();
    int id = 0;
    for (String name : names.split(" ", -1)) {
      id++;
      if (!name.equals("-")) {
        columns.add(new Column(id, name, Types.StringType.get()));
      }
    }
    return new TableShape(columns, List.of(0));
  }
}
