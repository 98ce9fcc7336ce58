package io.icewake.pipeline;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.TableName;
import io.icewake.state.TableGroup;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import org.junit.jupiter.api.Test;

class TransactionGroupsTest {
  private static final Instant FIRST = Instant.parse("2030-01-01T00:00:00Z");
  private static final Instant SECOND = FIRST.plusSeconds(60);

  private TransactionGroups groups = start(FIRST, List.of());

  @Test
  void tablesAreTiedThroughEachOtherAndNotByNeighbouringTransactions() {
    transactions("aab", "d", "cbc", "e");

    assertThat(groups.of(tables("abcdef")))
        .containsExactly(
            group("abc", FIRST), group("d", FIRST), group("e", FIRST), group("f", FIRST));
  }

  @Test
  void aTableThatEndsOneTransactionAndBeginsTheNextIsInBoth() {
    transactions("ab", "bc");

    assertThat(groups.of(tables("ac"))).containsExactly(group("ac", FIRST));
  }

  @Test
  void aRestartKeepsTheGroupsAndANewMemberShortensTheirWatch() {
    transactions("ab", "cd");
    groups = start(SECOND, groups.of(tables("abcd")));
    transactions("ed");

    assertThat(groups.of(tables("abcde")))
        .containsExactly(group("ab", FIRST), group("cde", SECOND));
  }

  @Test
  void forgettingPartsThemAll() {
    groups = start(SECOND, List.of(group("ab", FIRST)));
    groups.forget();

    assertThat(groups.of(tables("ab"))).containsExactly(group("a", SECOND), group("b", SECOND));
  }

  private void transactions(String... all) {
    for (String letters : all) {
      tables(letters).forEach(groups::changed);
      groups.endTransaction();
    }
  }

  private static TransactionGroups start(Instant now, List<TableGroup> stored) {
    return new TransactionGroups(Clock.fixed(now, ZoneOffset.UTC), stored);
  }

  private static TableGroup group(String letters, Instant since) {
    return new TableGroup(tables(letters), since);
  }

  private static List<TableName> tables(String letters) {
    return letters
        .chars()
        .mapToObj(letter -> new TableName("s", Character.toString(letter)))
        .toList();
  }
}
