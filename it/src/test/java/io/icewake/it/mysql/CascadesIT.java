package io.icewake.it.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.Rows;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The actions of foreign keys, which only MySQL 9 logs, held against what the server did. */
class CascadesIT {

  private static final String BOTH = "on delete cascade on update cascade";
  private static final Pattern COPIED =
      Pattern.compile("\\.(\\w+) (?:is copied again|will be copied again|must start again)");

  @RegisterExtension final TestHarness harness = new TestHarness();

  private MysqlDatabase source;
  private Product product;

  @ParameterizedTest
  @EnumSource
  void keysActAsTheyStoodAtTheirPlaceInTheLog(Flavour flavour) {
    create(flavour);
    String other = MysqlServer.shared(flavour).newDatabase().name();
    family("p", "late", "");
    family("q", "early", "constraint k foreign key (p) references q (id) " + BOTH);
    family("r", "renamed", "foreign key (p) references r (id) " + BOTH);
    family("x_parent", "orphan", "foreign key (p) references x_parent (id) " + BOTH);
    family(
        other + ".p", "abroad", "foreign key (p) references %s.p (id) %s".formatted(other, BOTH));
    family("s", "hashed", "foreign key (p) references s (id) " + BOTH);
    product.set("source.exclude", List.of(name("x_*")));
    hide("hashed", "hash");
    product.runOnce();

    source.execute(
        "delete from p where id = 1; delete from late where p = 1",
        "alter table late add constraint k2 foreign key (p) references p (id) on delete cascade",
        "delete from p where id = 2",
        "alter table late drop foreign key k2",
        "delete from p where id = 3",
        "delete from q where id = 1",
        "alter table early drop foreign key k",
        "alter table early add foreign key (p) references q (id) on delete set null",
        "delete from q where id = 2",
        "delete from r where id = 1",
        "alter table r add w int first; alter table r rename column id to number",
        "alter table renamed rename column p to parent",
        "update r set number = 20 where number = 2",
        "delete from x_parent where id = 1; update x_parent set id = 20 where id = 2",
        "delete from %s.p where id = 1; alter table %1$s.p add w int first".formatted(other),
        "update %s.p set id = 20 where id = 2".formatted(other),
        "delete from s where id = 1; update s set id = 20 where id = 2; delete from s where id = 20",
        "set foreign_key_checks = 0; delete from r where number = 3");
    Command run = product.runOnce();

    assertMirrored(List.of("late", "early", "renamed", "orphan", "abroad"));
    assertThat(mirrored("hashed").column("id")).containsExactlyInAnyOrder("3", "4", "7", "8");
    assertThat(copied(run)).isEmpty();
    product.command("verify").assertExit(0);
  }

  @ParameterizedTest
  @EnumSource
  void aRowIsDeletedOnceAndOnlyByAKeyThatTheEngineKeeps(Flavour flavour) {
    create(flavour);
    String cascade = "foreign key (p) references p (id) on delete cascade";
    String setNull = "foreign key (p) references p (id) on delete set null";
    family("p", "past", cascade);
    child("twin", "constraint a %s, constraint b %1$s".formatted(setNull));
    child("isam", "");
    child("ring", "foreign key (p) references ring (id) on delete cascade");
    source.execute(
        "create table keyless (p int, v int, %s)".formatted(cascade),
        "insert into keyless select p, 0 from past",
        "alter table isam engine = MyISAM");
    List<String> histories = List.of("past", "isam", "ring");
    histories.forEach(table -> product.setForTable(name(table), "mode", "history"));
    product.runOnce();

    source.execute(
        "alter table isam add " + cascade,
        "delete p, past from p left join past on past.p = p.id where p.id = 1",
        "delete p, keyless from p left join keyless on keyless.p = p.id where p.id = 2",
        "begin; delete from p where id = 3; insert into p values (3, 0);"
            + " insert into past values (3, 3, 0); insert into keyless values (3, 0), (3, 0);"
            + " delete from past where id = 3; delete from keyless where p = 3; commit",
        "delete from ring where id = 1");
    Command run = product.runOnce();

    assertMirrored(List.of("past", "twin", "isam", "ring", "keyless"));
    assertThat(copied(run)).isEmpty();
  }

  @Test
  void aTableIsCopiedAgainOnlyWhenACascadeReachesItThatCannotBeWorkedOut() {
    create(Flavour.MARIADB);
    family("p", "x_middle", "foreign key (p) references p (id) " + BOTH);
    child("below", "foreign key (p) references x_middle (id) on delete cascade");
    child("hidden", "foreign key (p) references p (id) " + BOTH);
    child("past", "foreign key (p) references x_middle (id) on delete cascade");
    child("computed", "twice int as (2 * p) virtual, foreign key (p) references p (id) " + BOTH);
    product.set("source.exclude", List.of(name("x_*")));
    product.setForTable(name("past"), "mode", "history");
    hide("hidden", "drop");
    Command daemon = product.start();
    await(daemon, List.of("p", "below", "past", "computed"));

    source.execute(
        "update p set v = 1; update x_middle set v = 1; delete from x_middle where id = 4");
    await(daemon, List.of("p", "below", "past"));
    daemon.terminate().assertExit(0);
    assertThat(copied(daemon)).isEmpty();

    source.execute(
        "update past set v = 9; delete from p where id = 1; update p set id = 20 where id = 2");
    assertThat(product.command("verify").exitCode()).isNotEqualTo(1);
    Command run = product.runOnce();

    assertThat(copied(run)).containsOnly("below", "hidden", "past", "computed");
    assertMirrored(List.of("below", "past", "computed"));
    assertThat(mirrored("hidden").column("id")).doesNotContain("1", "5").hasSize(6);
    assertThat(mirrored("past").where("_op", "update").values()).hasSize(6);
  }

  @Test
  void aZeroDateOnTheWayIsNotTakenForANull() {
    create(Flavour.MARIADB);
    source.execute(
        "create table p (id int primary key); insert into p values (1)",
        "create table m (id int primary key, p int, day date unique, foreign key (p) references p (id) on delete cascade)",
        "create table c (id int primary key, day date, foreign key (day) references m (day) on delete cascade)",
        "set sql_mode = ''; insert into m values (1, 1, '0000-00-00'); insert into c values (1, '0000-00-00'), (2, null)");
    product.runOnce();

    source.execute("delete from p");
    product.runOnce();

    assertThat(mirrored("c").column("id")).containsExactly("2");
  }

  @Test
  void aCascadeLargerThanTheBufferNeedsNoNewCopy() {
    create(Flavour.MARIADB);
    source.execute(
        "create table p (code varchar(8) primary key); insert into p values ('a'), ('b'), ('c')",
        "create table c (id int primary key, code varchar(8), up int,"
            + " foreign key (up) references c (id) on delete cascade,"
            + (" foreign key (code) references p (code) %s)".formatted(BOTH)),
        "create table g (id int primary key, c int, foreign key (c) references c (id) %s)"
            .formatted(BOTH),
        "insert into c select seq, elt(1 + seq % 3, 'a', 'b', 'c'), if(seq > 9000, seq - 8999, null)"
            + " from seq_1_to_12000",
        "insert into g select seq, seq from seq_1_to_12000");
    product.set("commit.buffer", "1MiB").runOnce();

    source.execute("update p set code = 'B' where code = 'b'; delete from p where code = 'a'");

    assertThat(copied(product.runOnce())).isEmpty();
    assertMirrored(List.of("p", "c", "g"));
  }

  private void create(Flavour flavour) {
    source = MysqlServer.shared(flavour).newDatabase();
    product = harness.product().set("source.url", source.url()).set("commit.interval", "300ms");
  }

  /** Four parents, with two children each. */
  private void family(String parent, String child, String key) {
    source.execute(
        "create table %s (id int primary key, v int)".formatted(parent),
        "insert into %s (id) values (1), (2), (3), (4)".formatted(parent));
    child(child, key);
  }

  private void child(String table, String key) {
    source.execute(
        "create table %s (id int primary key, p int, v int%s)"
            .formatted(table, key.isEmpty() ? "" : ", " + key),
        "insert into %s (id, p) values (1, 1), (2, 2), (3, 3), (4, 4), (5, 1), (6, 2), (7, 3), (8, 4)"
            .formatted(table));
  }

  private void hide(String table, String rule) {
    product.set("hash-secret", "a secret that only this test knows");
    product.setForTable(name(table), "columns", Map.of("p", rule));
  }

  private String name(String table) {
    return source.name() + "." + table;
  }

  private static List<String> copied(Command run) {
    return COPIED.matcher(run.output()).results().map(found -> found.group(1)).toList();
  }

  private boolean exists(String table) {
    return product.mirror().find(name(table)).isPresent();
  }

  private void await(Command daemon, List<String> tables) {
    try {
      daemon.await(
          "every table",
          () -> tables.stream().allMatch(table -> exists(table) && difference(table).isEmpty()));
    } catch (AssertionError e) {
      assertMirrored(tables);
      throw e;
    }
  }

  private void assertMirrored(List<String> tables) {
    tables.forEach(table -> assertThat(difference(table)).as(table).isEmpty());
  }

  private String difference(String table) {
    return new Oracle(source, product).difference(table, presentRows(mirrored(table)));
  }

  private Rows mirrored(String table) {
    return product.mirror().rows(name(table));
  }

  private static Rows presentRows(Rows stored) {
    String[] columns =
        stored.columns().stream().filter(name -> !name.startsWith("_")).toArray(String[]::new);
    int operation = stored.columns().indexOf("_op");
    if (operation < 0) {
      boolean soft = stored.columns().contains("_deleted");
      return (soft ? stored.where("_deleted", "false") : stored).select(columns);
    }
    int sequence = stored.columns().indexOf("_sequence");
    List<List<String>> events = new ArrayList<>(stored.values());
    events.sort(Comparator.comparingLong(event -> Long.parseLong(event.get(sequence))));
    Map<String, List<String>> byId = new LinkedHashMap<>();
    for (List<String> event : events) {
      switch (event.get(operation)) {
        case "gap" -> {}
        case "delete" -> assertThat(byId.remove(event.get(0))).as("deleted %s", event).isNotNull();
        default -> byId.put(event.get(0), event);
      }
    }
    return new Rows(stored.columns(), List.copyOf(byId.values())).select(columns);
  }
}
