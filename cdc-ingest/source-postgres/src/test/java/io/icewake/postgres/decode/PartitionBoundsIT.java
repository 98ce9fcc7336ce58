package io.icewake.postgres.decode;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.postgres.catalog.BoundSlice;
import io.icewake.postgres.catalog.PartitionLayout;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.RelationDefinition;
import io.icewake.postgres.snapshot.TestTables;
import io.icewake.source.RejectedValue;
import io.icewake.source.SourceTable;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(ints = {14, 18})
class PartitionBoundsIT extends MirroredTable {
  /** Each line: whether every slice is exact, the columns, the key, the bounds and the rows. */
  @Test
  void boundsBecomeSlicesThatHoldThePartitionsRows() throws SQLException {
    String cases =
        """
        exact | a int, b text collate "C" | range (a, b) | from (minvalue, minvalue) to (-1, 'é')/ from (-1, 'é') to (1, minvalue)/ from (1, minvalue) to (1, maxvalue)/ from (2, maxvalue) to (maxvalue, maxvalue) | (-5, 'z'), (-1, 'z'), (-1, 'é'), (-1, '😀'), (1, ''), (1, 'z'), (2, 'z'), (3, ''), (1, null), (null, 'a')
        exact | a date | range (a) | from ('-infinity') to ('2020-01-01')/ from ('2021-01-01') to (maxvalue) | ('-infinity'), ('0044-03-15 BC'), ('2020-01-01'), ('9999-12-31'), ('infinity'), (null)
        exact | a timestamptz | range (a) | from ('2020-01-01 00:00+02') to ('2020-02-01 00:00+02') | ('2019-12-31 22:00Z'), ('2020-01-31 22:00Z'), ('294270-01-01'), (null)
        exact | a numeric(5,2) | range (a) | from (-1.5) to (2)/ from (2) to (3.25) | (-1.5), (2), (3.25), ('NaN')
        exact | a uuid | range (a) | from (minvalue) to ('a0000000-0000-0000-0000-000000000000') | ('9fffffff-0000-0000-0000-000000000000'), ('F0000000-0000-0000-0000-000000000000')
        exact | a bytea | range (a) | from ('\\x01') to ('\\x80') | ('\\x7f'), ('\\x80'), ('\\x')
        exact | a varchar(9) | list (a) | in ('it''s', 'a, b)', 'NULL', 'a\\b')/ in (null, '') | ('it''s'), ('a, b)'), ('NULL'), ('a\\b'), (null), (''), ('x')
        exact | a char(3) | list (a) | in ('a')/ in ('b ') | ('a '), ('b'), ('c')
        exact | a mood | list (a) | in ('low') | ('low'), ('high')
        exact | a boolean | list (a) | in (true)/ in (false) | (true), (false), (null)
        more | a date | range (a) | from ('2020-01-01') to ('infinity') | ('2019-01-01'), ('9999-12-31'), ('infinity')
        more | a date | list (a) | in ('infinity')/ in ('9999-12-31') | ('9999-12-31'), ('infinity')
        more | a numeric(5,2) | range (a) | from (0) to (maxvalue) | (1), ('NaN'), (null)
        more | a numeric(5,2) | list (a) | in (null) | ('NaN'), (null)
        more | a int, b numeric(5,2) | range (a, b) | from (1, 0) to (2, 0) | (1, 'NaN'), (1, -1), (2, -1), (2, 'NaN')
        more | a numeric | range (a) | from (9) to (10) | (9), (10), (1e50)
        more | a mood | range (a) | from ('low') to ('high') | ('low'), ('high')
        more | a int, b text | range (a, (b || 'x')) | from (1, 'm') to (2, 'm') | (1, 'a'), (1, 'z'), (2, 'a'), (2, 'z')
        more | a text | list (a bpchar_ops) | in ('a') | ('a '), ('b')
        more | a int | range (a oid_ops) | from (minvalue) to (5) | (1), (-1)
        more | a float8 | list (a) | in (0) | ('-0'), (1)
        """;
    database = server.newDatabase();
    database.execute(
        "create type mood as enum ('low', 'high'); create publication pub for all tables");
    // Not every build of PostgreSQL 14 has ICU.
    if (major > 14) {
      database.execute(
          "create collation folded (provider = icu, locale = '@colStrength=secondary', deterministic = false)");
      cases +=
          """
          more | a text collate "und-x-icu" | range (a) | from ('a') to ('c') | ('B'), ('d')
          more | a text collate folded | list (a) | in ('a') | ('A'), ('d')
          """;
    }
    try (TestTables tables = new TestTables(database)) {
      for (String line : cases.lines().toList()) {
        String[] parts = line.split(" \\| ", -1);
        List<String> bounds = new ArrayList<>(List.of("default"));
        Stream.of(parts[3].split("/")).forEach(bound -> bounds.add("for values " + bound));
        StringBuilder sql = new StringBuilder("drop table if exists t;");
        sql.append("create table t (%s, n serial) partition by %s;".formatted(parts[1], parts[2]));
        for (int i = 0; i < bounds.size(); i++) {
          sql.append(
              "create table p%s partition of t %s; alter table p%1$s replica identity full;"
                  .formatted(i, bounds.get(i)));
        }
        database.execute(
            sql + "alter table t replica identity full; insert into t values " + parts[4]);
        assertSlices(tables, parts[0].equals("exact"), line);
      }
    }
  }

  private void assertSlices(TestTables tables, boolean exact, String line) {
    SourceTable table = tables.survey().discovered().tables().get(0);
    PostgresDetails details = PostgresDetails.parse(table.name(), table.details().toJson());
    PartitionLayout layout = new PartitionLayout(details.catalog());
    List<List<Object>> rows = tables.copy();
    assertThat(details).as(line).isEqualTo(table.details());
    boolean allExact = true;
    for (RelationDefinition.Partition partition : details.catalog().partitions()) {
      BoundSlice slice = layout.rows(partition, details);
      Predicate<Object[]> within = slice.rows().bind(details.shape());
      List<String> found =
          rows.stream()
              .map(
                  row ->
                      row.stream().map(one -> one instanceof RejectedValue ? null : one).toArray())
              .filter(within)
              .map(row -> row[row.length - 1].toString())
              .toList();
      List<String> held =
          database.query("select n from t where tableoid = " + partition.oid()).stream()
              .map(row -> row.get(0))
              .toList();
      if (slice.exact()) {
        assertThat(found).as(line).containsExactlyInAnyOrderElementsOf(held);
      } else {
        assertThat(found.containsAll(held)).as(line).isTrue();
      }
      allExact &= slice.exact();
    }
    assertThat(allExact).as(line).isEqualTo(exact);
  }
}
