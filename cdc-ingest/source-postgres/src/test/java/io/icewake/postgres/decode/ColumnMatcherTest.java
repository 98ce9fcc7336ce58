package io.icewake.postgres.decode;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.RelationColumns;
import io.icewake.postgres.catalog.RelationDefinition;
import io.icewake.postgres.types.PgType;
import io.icewake.postgres.wal.RelationMessage;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.core.Oid;

class ColumnMatcherTest {
  /** Columns are in order of number; - is a dropped one, and a name in capitals is an int. */
  @ParameterizedTest
  @CsvSource({
    "id a b, id a b, id a b, 1 2 3",
    "id a b, id b a, id b a, 1 2 3",
    "id a b, id x y, id b a, 1 2 3",
    "id a, id a, id a b c, 1 2",
    "id a, id a c, id a c b, 1 2 3",
    "id a b, id b, id - b, 1 3",
    "id a b, id b a, id - b a, 1 3 4",
    "id a b, id a b, id - b a, 1 2 3",
    "id a b c, id b c, id - b -, 1 3 4",
    "id a b, id b, id - -, 1 3",
    "id a, id B, id - B, 1 3",
    "id, id a, id -, 1 2"
  })
  void orderDecidesWhereNamesWouldMislead(
      String earlier, String logged, String later, String numbers) {
    ColumnMatcher.Match match = match(earlier, logged, later);
    assertThat(match.certain()).isTrue();
    assertThat(match.numbers()).map(String::valueOf).containsExactly(numbers.split(" ", -1));
  }

  @ParameterizedTest
  @CsvSource({
    "id a, id a, id - a, 1 2",
    "id a, id b, id - b, 1 3",
    "id, id a, id - a, 1 3",
    "id a b, id b, id a b, 1 3",
    "id a, id a x, id a, 1 2 3"
  })
  void guessesByNameAndSaysSoWhenSeveralNumberingsOrNoneFit(
      String earlier, String logged, String later, String numbers) {
    ColumnMatcher.Match match = match(earlier, logged, later);
    assertThat(match.certain()).isFalse();
    assertThat(match.numbers()).map(String::valueOf).containsExactly(numbers.split(" ", -1));
  }

  @Test
  void onlyTheDisputedColumnsAreGuesses() {
    assertThat(match("id a b", "id a c", "id a - c").guessed()).containsExactly(4);
    assertThat(match("id a b", "id a", "id - -").guessed()).containsExactly(2);
    assertThat(match("id a b", "id b", "id - b").guessed()).isEmpty();
  }

  @Test
  void givesUpWhenThereAreTooManyNumberingsToTry() {
    assertThat(match("id", "id" + " a".repeat(40), "id" + " -".repeat(80)).certain()).isFalse();
  }

  private static ColumnMatcher.Match match(String earlier, String logged, String later) {
    List<RelationMessage.Column> columns =
        columns(logged).attributes().stream()
            .map(one -> new RelationMessage.Column(one.name(), one.typeOid(), -1, false))
            .toList();
    return ColumnMatcher.match(
        new RelationMessage(new TableName("public", "t"), 'd', columns, null),
        columns(earlier),
        new RelationDefinition(
            columns(later),
            List.of(),
            List.of(),
            0,
            0,
            1,
            0,
            Map.of(),
            new RelationDefinition.Membership(1, true, 0),
            List.of(),
            Map.of(),
            Map.of(),
            Map.of(),
            null));
  }

  private static RelationColumns columns(String text) {
    String[] names = text.split(" ", -1);
    List<PgAttribute> attributes = new ArrayList<>();
    for (int i = 0; i < names.length; i++) {
      long oid = Character.isUpperCase(names[i].charAt(0)) ? Oid.INT4 : Oid.TEXT;
      if (!names[i].equals("-")) {
        attributes.add(
            new PgAttribute(
                i + 1, names[i], oid, -1, oid, PgType.builtIn(oid, -1).orElseThrow(), 1));
      }
    }
    return new RelationColumns(
        attributes, names.length, new RelationColumns.ReplicaIdentity('d', List.of(1)), List.of(1));
  }
}
