package io.icewake.config;

import static io.icewake.config.Samples.MINIMAL;
import static io.icewake.config.Samples.faults;
import static io.icewake.config.Samples.parse;
import static io.icewake.config.Samples.withUrl;
import static io.icewake.config.Samples.withWarehouse;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TableRulesTest {
  @Test
  void globsApplyInOrderAndTheExactNameLast() {
    Settings settings =
        parse(
            MINIMAL
                + """
        hash-secret: pepper
        tables:
          public.orders: {mode: mirror, columns: {email: hash}, partition-by: []}
          "*": {mode: history, key: a, columns: {ssn: drop, email: drop}, partition-by: c}
          public.o*: {mode: soft-delete, key: b, properties: {x: 1}}
        """);

    assertThat(settings.table("public", "orders"))
        .isEqualTo(
            new TableSettings(
                List.of("public"),
                "orders",
                ReplicationMode.MIRROR,
                List.of("b"),
                List.of(),
                Map.of("ssn", ColumnRule.DROP, "email", ColumnRule.HASH),
                Map.of("x", "1"),
                OnPartitionDrop.DELETE));
    assertThat(settings.table("public", "offers").mode()).isEqualTo(ReplicationMode.SOFT_DELETE);
    assertThat(settings.table("public", "users").mode()).isEqualTo(ReplicationMode.HISTORY);
  }

  @Test
  void aStarStandsForEveryColumnThatNoEntryNames() {
    TableSettings table =
        parse(MINIMAL + "tables: {a.*: {columns: {'*': drop}}, a.b: {columns: {id: keep}}}")
            .table("a", "b");

    assertThat(table.rule("id")).isEqualTo(ColumnRule.KEEP);
    assertThat(table.rule("other")).isEqualTo(ColumnRule.DROP);
    assertThat(faults(MINIMAL + "tables: {a.b: {key: id, columns: {'*': drop}}}").toString())
        .contains("which \"*\" drops");
  }

  @Test
  void entriesCanShareSettingsThroughAnchors() {
    Settings settings =
        parse(MINIMAL + "tables:\n  a.x: &x {mode: history, key: i}\n  a.y: {key: j, <<: *x}");

    assertThat(settings.table("a", "y").mode()).isEqualTo(ReplicationMode.HISTORY);
    assertThat(settings.table("a", "y").key()).containsExactly("j");
  }

  @ParameterizedTest
  @CsvSource({
    "{schema},{table},Sales Team,Order-Lines,sales_team,order_lines",
    "{schema},{table},a.b,Größe.{name}$1,a_b,größe__name__1",
    "Lake.{database}_{schema},{table},s,t,lake/shop_s,t",
    "{name},raw_{schema}_{table},s,t,shop,raw_s_t",
    "{schema},x.y.Orders,s,t,x/y,orders"
  })
  void icebergNamesAreFilledInAndSimplified(
      String namespaceTemplate,
      String nameTemplate,
      String schema,
      String table,
      String levels,
      String name) {
    String text =
        withWarehouse("lake")
            + "  namespace: '%s'\ntables: {'*': {name: '%s'}}"
                .formatted(namespaceTemplate, nameTemplate);
    TableSettings settings = parse(text).table(schema, table);

    assertThat(String.join("/", settings.namespace())).isEqualTo(levels);
    assertThat(settings.name()).isEqualTo(name);
  }

  @ParameterizedTest
  @CsvSource({
    "*,a,b,true",
    "*.b,a,b,true",
    "a.?,a,😀,true",
    "a.?,a,bc,false",
    "a.b,A,b,false",
    "a.b,a,bc,false",
    "a.*x*y,a,xyxzy,true",
    "a.[b]+,a,[b]+,true",
    "a.\\*,a,*,true",
    "a.\\*,a,b,false"
  })
  void aGlobMatchesTheWholeName(String pattern, String schema, String table, boolean matches) {
    assertThat(new Glob(pattern).matches(schema, table)).isEqualTo(matches);
  }

  @Test
  void excludeWinsOverInclude() {
    SourceSettings source =
        parse(withUrl("postgres://db/shop\n  include: a.*\n  exclude: '*.tmp'")).source();

    assertThat(source.includes("a", "t")).isTrue();
    assertThat(source.includes("a", "tmp")).isFalse();
    assertThat(source.includes("b", "t")).isFalse();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      Status                 | Status
      identity(status)       | status
      YEARS( at )            | year(at)
      month(at)              | month(at)
      hour(at)               | hour(at)
      void(at)               | void(at)
      bucket(id,16)          | bucket(16, id)
      truncate(4, "a,b")     | truncate(4, "a,b")
      unit price             | "unit price"
      day("paid (""UTC"")")  | day("paid (""UTC"")")
      """)
  void partitionTermsGetOneSpelling(String written, String term) {
    Settings settings = parse(MINIMAL + "tables: {a.b: {partition-by: '" + written + "'}}");

    assertThat(settings.table("a", "b").partitionBy()).containsExactly(term);
  }

  @Test
  void aTermThatYamlSplitsAtItsCommaIsExplained() {
    assertThat(faults(MINIMAL + "tables: {a.b: {partition-by: [bucket(16, id)]}}"))
        .isNotEmpty()
        .allMatch(fault -> fault.contains("needs its quotes"));
  }
}
