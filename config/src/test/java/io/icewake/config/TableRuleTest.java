package io.icewake.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The table was s.a, then s.b, and is t.c now. */
class TableRuleTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          s.a | keep | t.c | drop | DROP
          s.a | drop | t.c | keep | KEEP
          s.a | keep | s.b | drop | DROP
          s.a | keep | t.* | drop | DROP
          s.a | keep | *   | hash | HASH
          s.a | drop | t.* | hash | DROP
          s.* | drop | t.* | keep | DROP
          s.* | drop | t.c | keep | KEEP
          """)
  void theOrderOfTheFileDoesNotDecideBetweenNames(
      String older, String olderRule, String newer, String newerRule, ColumnRule expected) {
    String one = "'%s': {columns: {ssn: %s}}".formatted(older, olderRule);
    String other = "'%s': {columns: {ssn: %s}}".formatted(newer, newerRule);

    assertThat(merged(one + ", " + other).columns()).containsEntry("ssn", expected);
    assertThat(merged(other + ", " + one).columns()).containsEntry("ssn", expected);
  }

  @Test
  void otherSettingsGoWithTheTableUntilItsExactNameReplacesThem() {
    String old = "s.a: {mode: history, name: x}, 't.*': {mode: mirror, name: 'y_{table}'}";
    assertThat(merged(old).mode()).contains(ReplicationMode.HISTORY);
    assertThat(merged(old).name()).contains("lake.a");

    TableRule replaced = merged("t.c: {mode: mirror, name: z}, " + old);
    assertThat(replaced.mode()).contains(ReplicationMode.MIRROR);
    assertThat(replaced.name()).contains("z");
  }

  private static TableRule merged(String entries) {
    String text =
        "source: {url: 'postgresql://db/shop'}\ntarget: {warehouse: w}\nhash-secret: s\ntables: {%s}"
            .formatted(entries);
    List<TableRule> written = SettingsFile.parse(text, Path.of("/"), Map.of(), 1L << 32).tables();
    return TableRule.merge(
        TableRule.carried(written, List.of("s.a", "s.b"), "t.c", List.of("lake", "a")), "t", "c");
  }
}
