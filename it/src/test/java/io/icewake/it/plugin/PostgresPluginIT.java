package io.icewake.it.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import java.net.URI;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The relational path, on a database that can judge every value of its mirror. */
class PostgresPluginIT {
  private static final String LARGE =
      "(select string_agg(md5(g::text), '') from generate_series(1, 300) g)";
  private static final String VALUES =
      """
      true, -32768, 'NaN', 1.5, 123.45, 0.000000001, 12.34, '0001-01-01', '1582-10-10 01:02:03.000004',
      '2024-03-31 02:30:00.5+05', '23:59:59.999999', '1 year -2 days 00:00:01.5', '\\x00ff', '{1,NULL}',
      '{"a b",""}', '{"a": 1}', '00000000-0000-0000-0000-000000000001', B'0010', '10.0.0.0/8',
      '(1,2.5)', '[1,5)', null, %s"""
          .formatted(LARGE);

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void tablesFollowThroughChangesKillsAndALostSlot() {
    Database source = harness.database();
    source.execute(
        """
        create table types (id int primary key, b boolean, s smallint, r real, d double precision,
          n numeric(9,2), w numeric, m money, day date, at timestamp, tz timestamptz, t time,
          span interval, raw bytea, ints int[], texts text[], j jsonb, u uuid, bits bit(4), net inet,
          p point, range int4range, defaulted text default 'x', large text)""",
        "alter table types alter large set storage external",
        "insert into types values (1, %s), (2, %s)".formatted(VALUES, VALUES),
        "create table empty (id int primary key, day date, at timestamp, tz timestamptz)",
        "create table events (id int primary key)",
        "create table keyless (v int)");
    URI url = URI.create(source.url());
    Product product =
        Plugins.use(
                harness.product(source),
                source.name(),
                "postgres",
                Map.of(
                    "database.hostname", url.getHost(),
                    "database.port", Integer.toString(url.getPort()),
                    "database.user", url.getUserInfo().split(":")[0],
                    "database.password", source.server().password(),
                    "database.dbname", source.name()))
            .setForTable("public.events", "mode", "history");

    assertThat(product.command("check").assertExit(0).out())
        .contains("3 of 4", "public.keyless has no key", "`verify` cannot compare");
    assertThat(source.query("select 1 from pg_publication")).isEmpty();
    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.types", "public.empty");
    daemon.await("the history", () -> product.mirror().find("public.events").isPresent());

    source.execute(
        "insert into types values (3, %s)".formatted(VALUES),
        "update types set s = 1 where id = 1",
        "update types set id = 4 where id = 2",
        "alter table types add later int",
        "update types set later = 1 where id = 3",
        "insert into empty values (1, 'infinity', 'infinity', 'infinity'), (2, '-infinity', '-infinity', '-infinity')",
        "insert into events select generate_series(1, 100)");
    product.awaitMirrored(daemon, "public.types");
    daemon.await("the events", () -> product.mirror().rows("public.events").values().size() == 100);
    assertThat(product.mirror().rows("public.empty").values().stream().map(Object::toString))
        .containsExactlyInAnyOrder(
            "[1, 9999-12-31, 9999-12-31T23:59:59.999999, 9999-12-31T23:59:59.999999Z]",
            "[2, 0001-01-01, 0001-01-01T00:00, 0001-01-01T00:00Z]");
    assertThat(daemon.output()).doesNotContain("copied again");
    source.execute("insert into events select generate_series(101, 200)");
    daemon.kill();

    source.execute(
        "insert into events values (201)",
        "truncate empty",
        "alter table types add filled int default 7",
        "create table added (id text primary key)",
        "insert into added values ('a')");
    product.runOnce();
    product.assertMirrored("public.types", "public.empty", "public.added");
    assertThat(product.mirror().rows("public.events").column("id").stream().map(Integer::valueOf))
        .containsExactlyInAnyOrderElementsOf(IntStream.rangeClosed(1, 201).boxed().toList());

    assertThat(product.command("verify").assertExit(3).err()).contains("Could not compare");
    source.execute("select pg_drop_replication_slot('icewake_%s')".formatted(source.name()));
    assertThat(product.command("run").assertExit(2).err()).contains("resync --all");
  }
}
