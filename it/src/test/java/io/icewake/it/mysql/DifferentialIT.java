package io.icewake.it.mysql;

import static java.util.stream.Collectors.joining;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.ReaderPair;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Random tables, changes and migrations go through both readers, with the daemons running, killed
 * or stopped.
 */
class DifferentialIT {
  private static final long SEED = Long.getLong("seed", 1);
  private static final int ROUNDS = Integer.getInteger("rounds", 4);
  private static final List<String> TABLES = List.of("a", "b", "c", "d");

  /** Has a column of each type, and keeps its schema, so that it is copied only once. */
  private static final String EVERY_TYPE = "every_type";

  @RegisterExtension final TestHarness harness = new TestHarness();

  private final Random random = new Random(SEED);
  private final Map<String, Map<String, String>> columns = new HashMap<>();
  private Map<String, List<String>> samples;
  private int names;
  private int ids;

  @Test
  @Tag("core")
  void bothMirrorsEqualMariadbAfterEveryRound() {
    playRounds(Flavour.MARIADB);
  }

  @Test
  void bothMirrorsEqualMysqlAfterEveryRound() {
    playRounds(Flavour.MYSQL);
  }

  private void playRounds(Flavour flavour) {
    System.out.println("Seed " + SEED);
    samples = new Samples(flavour, SEED).byType();
    MysqlDatabase source = MysqlServer.shared(flavour).newDatabase();
    TABLES.forEach(table -> source.execute(create(table)));
    source.execute("set sql_mode = 'ALLOW_INVALID_DATES'", createEveryType(), changeEveryType());
    ReaderPair pipelines =
        new ReaderPair(
            source.name(),
            () ->
                harness.product().set("source.url", source.url()).set("commit.interval", "200ms"));

    awaitEqual(source, pipelines.start("run"));
    for (int round = 0; round < ROUNDS; round++) {
      if (round % 2 == 1) {
        pipelines.commands().forEach(Command::kill);
      }
      List<String> statements = new ArrayList<>(List.of("set sql_mode = 'ALLOW_INVALID_DATES'"));
      for (int step = 0; step < 120; step++) {
        String table = pick(TABLES);
        statements.add(random.nextInt(12) == 0 ? migration(table) : transaction(table));
      }
      statements.add(changeEveryType());
      source.execute(statements.toArray(String[]::new));
      awaitEqual(source, round % 2 == 1 ? pipelines.start("run") : pipelines);
    }
    pipelines.terminate();
    source.execute("set sql_mode = 'ALLOW_INVALID_DATES'", transaction("a"), changeEveryType());
    pipelines.switchReaders();
    pipelines.start("run", "--once").assertExit(0);
    awaitEqual(source, pipelines);
    pipelines.assertNeverCopiedAgain(source.name() + "." + EVERY_TYPE);
    pipelines.assertNeverLogged("no records for some rows of " + source.name() + "." + EVERY_TYPE);
  }

  private static void awaitEqual(MysqlDatabase source, ReaderPair pipelines) {
    List<String> tables = Stream.concat(TABLES.stream(), Stream.of(EVERY_TYPE)).toList();
    pipelines.forEach(
        (product, daemon) -> new Oracle(source, product).awaitMirrored(daemon, tables));
    tables.forEach(table -> pipelines.assertSame(source.name() + "." + table, List.of()));
  }

  /** One compressed column would leave the whole table to the tuned reader's decoding. */
  private List<String> everyType() {
    return samples.keySet().stream().filter(type -> !type.contains("compressed")).toList();
  }

  private String createEveryType() {
    List<String> definitions = new ArrayList<>();
    everyType().forEach(type -> definitions.add("e" + definitions.size() + " " + type));
    return "create table %s (id int primary key, large longtext, %s)"
        .formatted(EVERY_TYPE, String.join(", ", definitions));
  }

  /** The rows take each type's samples in turn. */
  private String changeEveryType() {
    List<String> rows = new ArrayList<>();
    while (rows.size() < 8) {
      int id = ++ids;
      rows.add(
          everyType().stream()
              .map(samples::get)
              .map(values -> values.get(id % values.size()))
              .collect(
                  joining(
                      ", ",
                      "(%d, repeat(left(sha2(%1$d, 256), 32), %d), "
                          .formatted(id, id % 8 == 0 ? 10_000 : 1),
                      ")")));
    }
    return """
        insert into %1$s values %2$s; update %1$s set id = -id where id %% 5 = %3$d;
        delete from %1$s where id = %4$d"""
        .formatted(EVERY_TYPE, String.join(", ", rows), random.nextInt(5), random.nextInt(ids));
  }

  private String create(String table) {
    columns.put(table, new LinkedHashMap<>());
    return "create table %s (id int %s, %s, %s)"
        .formatted(
            table, random.nextInt(3) == 0 ? "" : "primary key", newColumn(table), newColumn(table));
  }

  private String newColumn(String table) {
    String name = "c" + ++names;
    String type = pick(List.copyOf(samples.keySet()));
    columns.get(table).put(name, type);
    return name + " " + type;
  }

  private String migration(String table) {
    Map<String, String> own = columns.get(table);
    String old = pick(List.copyOf(own.keySet()));
    String alter = "alter table " + table + " ";
    return switch (random.nextInt(9)) {
      case 0 -> "truncate " + table;
      case 1 -> "drop table " + table + "; " + create(table);
      case 2 -> {
        String other = TABLES.get((TABLES.indexOf(table) + 1) % TABLES.size());
        columns.put(table, columns.put(other, own));
        yield "rename table %1$s to spare, %2$s to %1$s, spare to %2$s".formatted(table, other);
      }
      case 3 -> {
        own.remove(old);
        yield alter + "drop " + old + ", add " + newColumn(table);
      }
      case 4 -> {
        own.put("c" + ++names, own.remove(old));
        yield alter + "rename column " + old + " to c" + names;
      }
      case 5 -> alter + "modify " + old + " " + own.get(old) + " first";
      case 6 -> {
        own.put("c" + ++names, "int");
        yield alter + "add c" + names + " int default 7 after id";
      }
      default -> alter + "add " + newColumn(table) + pick(List.of("", " first", " after " + old));
    };
  }

  private String transaction(String first) {
    return Stream.of(first, pick(TABLES), first)
        .map(
            table ->
                change(table)
                    + (random.nextInt(9) == 0
                        ? "; savepoint s; " + change(table) + "; rollback to s"
                        : ""))
        .collect(joining("; ", "begin; ", random.nextInt(9) == 0 ? "; rollback" : "; commit"));
  }

  private String change(String table) {
    String values =
        columns.get(table).entrySet().stream()
            .map(column -> column.getKey() + " = " + pick(samples.get(column.getValue())))
            .collect(joining(", "));
    int id = random.nextInt(30);
    return switch (random.nextInt(6)) {
      case 0 -> "delete from %s where id = %d limit 1".formatted(table, id);
      case 1 -> "update ignore %s set id = id + 1 where id > %d".formatted(table, id);
      case 2 -> "update %s set %s where id %% 7 = %d".formatted(table, values, id % 7);
      default -> "replace into %s set id = %d, %s".formatted(table, id, values);
    };
  }

  private String pick(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
