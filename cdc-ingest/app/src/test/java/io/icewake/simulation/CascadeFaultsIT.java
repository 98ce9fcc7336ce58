package io.icewake.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.launch.PipelineFactory;
import io.icewake.replication.CommitMetadata;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.state.TableCheckpoint;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import io.icewake.text.Json;
import io.icewake.writer.commit.CommitRecord;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.expressions.Expressions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Holds every commit of every table against what the server had at that position, while foreign
 * keys act. {@code -Dseed} and {@code -Drounds} choose other and longer runs.
 */
class CascadeFaultsIT {
  private static final long SEED = Long.getLong("seed", 1);
  private static final int ROUNDS = Integer.getInteger("rounds", 3);
  private static final List<String> MODES = List.of("mirror", "soft-delete", "history");
  private static final Map<String, List<String>> KEYS =
      Map.of("region", List.of("code"), "item", List.of("shop", "n"));
  private static final String TARGET = "target: {warehouse: /w, format-version: %d}\n";

  private final SeededRandom random = new SeededRandom(SEED);
  private final NavigableMap<LogPosition, Map<String, List<String>>> states = new TreeMap<>();
  private final Map<String, String> copies = new HashMap<>();
  private final Set<String> copiedAgain = new TreeSet<>();
  private MysqlDatabase database;
  private MysqlSimulation world;
  private SnapshotReader reader;

  @ParameterizedTest
  @EnumSource
  void everyCommitIsATrueStateThroughKillsAndFailingTables(Flavour flavour) throws SQLException {
    System.out.printf("Seed %d on %s%n", SEED, flavour);
    create(flavour);
    world.configure(randomSettings(flavour.ordinal()));
    try (CascadeWorkload workload = new CascadeWorkload(database, SEED + flavour.ordinal());
        Source source = PipelineFactory.source(world.settings())) {
      world.metastore().watch((name, table) -> judge(source, name.name(), table));
      workload.change(400, 100);
      work(workload, source, 25);
      catchUp(workload);

      copiedAgain.clear();
      AtomicInteger kills = new AtomicInteger();
      for (int round = 0; round < ROUNDS || kills.get() == 0; round++) {
        AtomicInteger commits = new AtomicInteger(random.between(3, 25));
        world.inject(
            (call, subject) ->
                call == ExternalCall.COMMIT
                        && commits.decrementAndGet() == 0
                        && kills.incrementAndGet() > 0
                    ? Fault.CRASH
                    : null);
        work(workload, source, 30);
      }
      catchUp(workload);
      // A kill between the commits of a cycle leaves one of its tables behind the other.
      assertThat(copiedAgain).as("copied after kills").isSubsetOf("hen", "egg");

      for (int round = 0; round < ROUNDS; round++) {
        String refused = random.pick(CascadeWorkload.TABLES) + ".parquet";
        AtomicInteger refusals = new AtomicInteger(random.between(1, 5));
        world.inject(
            (call, subject) -> {
              if (subject.equals(refused) && random.chance(0.5) && refusals.getAndDecrement() > 0) {
                return Fault.STORAGE_FAILS_ONCE;
              }
              return call == ExternalCall.COMMIT && random.chance(0.01) ? Fault.CRASH : null;
            });
        work(workload, source, 50);
      }
      catchUp(workload);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"c", "g"})
  void aFailureThatPassesCostsNoTableACopyNorAHistoryAChange(String failing) {
    family("tables: {DB.g: {mode: history}}");
    AtomicInteger refusals = new AtomicInteger(2);
    world.inject(
        (call, subject) ->
            call == ExternalCall.CREATE
                    && subject.startsWith(failing + ".")
                    && refusals.getAndDecrement() > 0
                ? Fault.STORAGE_FAILS_ONCE
                : null);
    database.execute("delete from p where id <= 10");
    world.catchUp();
    assertThat(refusals).hasValueLessThan(0);
    assertThat(copiedAgain).isEmpty();
    assertFamilyMirrored();
  }

  @ParameterizedTest
  @ValueSource(strings = {"mirror", "history"})
  void aChildThatEveryCascadeRepairsStillPublishesTrueStates(String mode) throws Exception {
    String settings = "tables: {DB.g: {mode: %s, columns: {c: drop}}}".formatted(mode);
    family("commit: {interval: 200ms}\n" + settings);
    try (Source source = PipelineFactory.source(world.settings())) {
      states.put(source.heartbeat(), Map.of("g", idsOfGrandchild()));
      world
          .metastore()
          .watch(
              (name, table) -> {
                if (name.name().equals("g")) {
                  judge(source, "g", table);
                }
              });
      AtomicInteger turns = new AtomicInteger();
      // Every turn cascades, so a run that waits for a pause hits the world's limit of polls.
      Callable<Boolean> work =
          () -> {
            database.execute(
                ("begin; insert ignore into p values (%1$d); insert into c values (1000 + %1$d, %1$d);"
                        + " delete from p where id = %1$d; insert into g values (1000 + %1$d, null); commit")
                    .formatted(turns.incrementAndGet()));
            states.put(source.heartbeat(), Map.of("g", idsOfGrandchild()));
            return true;
          };

      for (int run = 0; run < 3; run++) {
        work.call();
        int before = turns.get();
        if (run == 2) {
          world.resync("g");
        }
        assertThat(world.catchUp(work).requests()).allMatch(one -> one.failures().isEmpty());
        assertThat(presentRows("g", world.metastore().table(identifier("g"))))
            .contains("[%d]".formatted(1000 + before));
      }
      world.catchUp();
      assertMirrored("g", idsOfGrandchild());
      if (mode.equals("history")) {
        assertThat(
                reader.read(world.metastore().table(identifier("g"))).files().values().stream()
                    .flatMap(Collection::stream))
            .filteredOn(row -> row.getField("_op").equals("insert"))
            .hasSize(turns.get());
      }
    }
  }

  @Test
  void aPrunedHistoryIsCopiedOnceAndMisleadsNoTableBelowIt() {
    family("tables: {DB.c: {mode: history}}");
    Table history = world.metastore().catalog(CallInterceptor.OPEN).loadTable(identifier("c"));
    history.newDelete().deleteFromRowFilter(Expressions.alwaysTrue()).commit();
    database.execute("delete from p where id = 1");
    world.catchUp();
    assertThat(copiedAgain).containsExactly("c", "g");
    assertFamilyMirrored();

    copiedAgain.clear();
    database.execute("delete from p where id = 2");
    world.catchUp();
    assertThat(copiedAgain).isEmpty();
    assertFamilyMirrored();
  }

  @Test
  void oneReadOfAChildServesAllTheParentsOfACommit() {
    family("commit: {interval: 1h}\nmaintenance: {enabled: false}");
    for (int file = 1; file <= 3; file++) {
      database.execute(
          "insert into p select seq + %d from seq_1_to_100".formatted(100 * file),
          "insert into c select seq + %d, seq + %d from seq_1_to_100"
              .formatted(1000 * file, 100 * file));
      world.catchUp();
    }
    int forTheIndex = readsOfChild("delete from c where id = 1");
    String[] deletes =
        IntStream.range(2, 60)
            .mapToObj(id -> "delete from p where id = " + id)
            .toArray(String[]::new);
    // Of four files, the bounds leave one: once for the key's column, once for the rows that match.
    assertThat(readsOfChild(deletes)).isBetween(1, forTheIndex + 2);
    assertThat(readsOfChild("insert into p values (999)", "delete from p where id = 999")).isZero();
    assertThat(copiedAgain).isEmpty();
    assertFamilyMirrored();
  }

  @Test
  void childrenThatWereStoredWithoutTheirKeysAreCopiedAgainOnce() {
    family("tables: {DB.g: {mode: history}}");
    database.execute("set sql_log_bin = 0; delete from c where p = 1");
    for (String name : List.of("p", "c", "g")) {
      Table table = world.metastore().catalog(CallInterceptor.OPEN).loadTable(identifier(name));
      String notes = table.properties().get("icewake.notes");
      // The ancestry ends the source's details, which are JSON within JSON within JSON.
      String formatOne = notes.replaceFirst(",\\\\+\"ancestry.*doubt\\\\+\":\\\\+\"\\\\+\"}", "");
      assertThat(formatOne).isNotEqualTo(notes);
      table.updateProperties().set("icewake.notes", formatOne).commit();
    }
    world.catchUp();
    assertThat(copiedAgain).containsExactly("c", "g");
    assertFamilyMirrored();

    copiedAgain.clear();
    database.execute("delete from p where id = 2");
    world.catchUp();
    assertThat(copiedAgain).isEmpty();
    assertFamilyMirrored();
  }

  private void create(Flavour flavour) {
    database = MysqlServer.shared(flavour).newDatabase();
    world = new MysqlSimulation(database, random);
    reader = world.reader();
  }

  /** Mirrors a parent, a child and a grandchild. */
  private void family(String settings) {
    create(Flavour.MARIADB);
    database.execute(
        "create table p (id int primary key)",
        "create table c (id int primary key, p int, foreign key (p) references p (id) on delete cascade)",
        "create table g (id int primary key, c int, foreign key (c) references c (id) on delete cascade)",
        "insert into p select seq from seq_1_to_100",
        "insert into c select seq, 1 + seq % 100 from seq_1_to_300",
        "insert into g select seq, seq from seq_1_to_300");
    world.configure(TARGET.formatted(3) + settings);
    world.metastore().watch((name, table) -> noteCopy(name.name(), table));
    world.catchUp();
  }

  private int readsOfChild(String... statements) {
    AtomicInteger reads = new AtomicInteger();
    world.inject(
        (call, subject) -> {
          reads.addAndGet(call == ExternalCall.READ && subject.equals("c.parquet") ? 1 : 0);
          return null;
        });
    database.execute(statements);
    world.catchUp();
    return reads.get();
  }

  private List<String> idsOfGrandchild() {
    return database.query("select id from g").stream().map(List::toString).toList();
  }

  private void assertFamilyMirrored() {
    for (String name : List.of("p", "c", "g")) {
      assertMirrored(
          name, database.query("select * from " + name).stream().map(List::toString).toList());
    }
  }

  private void assertMirrored(String name, List<String> expected) {
    assertThat(presentRows(name, world.metastore().table(identifier(name))))
        .as(name)
        .containsExactlyInAnyOrderElementsOf(expected);
  }

  /** Gives each table with a key any of the modes. */
  private String randomSettings(int turn) {
    StringBuilder text = new StringBuilder(TARGET.formatted(random.between(2, 3)));
    text.append(
        "commit: {interval: 1s}\nindex: {deletes: %s}\ntables:\n"
            .formatted(List.of("adaptive", "position", "mixed").get((int) ((SEED + turn) % 3))));
    for (String table : CascadeWorkload.TABLES) {
      String mode =
          MODES.get(table.equals("tally") ? 0 : (random.between(0, 2) + turn) % MODES.size());
      text.append("  DB.%s: {mode: %s}\n".formatted(table, mode));
    }
    return text.toString();
  }

  /** Runs one process through so many transactions, or until it is killed. */
  private void work(CascadeWorkload workload, Source source, int transactions) throws SQLException {
    states.put(source.heartbeat(), workload.rows());
    AtomicInteger left = new AtomicInteger(transactions);
    world.runWhile(
        () -> {
          workload.change(random.between(1, 40), random.chance(0.3) ? 100 : 75);
          states.put(source.heartbeat(), workload.rows());
          return left.decrementAndGet() > 0;
        });
  }

  private void catchUp(CascadeWorkload workload) throws SQLException {
    world.inject(CallInterceptor.OPEN);
    assertThat(world.catchUp().tables())
        .extracting(TableCheckpoint::phase)
        .containsOnly(TableCheckpoint.Phase.STREAMING);
    workload.rows().forEach(this::assertMirrored);
  }

  private void judge(Source source, String name, TableMetadata table) {
    if (noteCopy(name, table)) {
      LogPosition position = source.position(table.property(CommitRecord.POSITION, ""));
      assertThat(presentRows(name, table))
          .as("%s at %s, with seed %d", name, position.text(), SEED)
          .containsExactlyInAnyOrderElementsOf(states.floorEntry(position).getValue().get(name));
    }
  }

  /** Returns false for a table that mirrors none. */
  private boolean noteCopy(String name, TableMetadata table) {
    if (!table.properties().containsKey(CommitRecord.POSITION)) {
      return false;
    }
    String notes = CommitRecord.parse(name, table.properties()).notes().get("pipeline");
    String copy = Json.read(notes, CommitMetadata.class, name).copy();
    String last = copies.put(name, copy);
    if (last != null && !last.equals(copy)) {
      copiedAgain.add(name);
    }
    return true;
  }

  private TableIdentifier identifier(String table) {
    return TableIdentifier.of(database.name(), table);
  }

  private List<String> presentRows(String name, TableMetadata table) {
    Schema schema = table.schema();
    List<Record> rows = new ArrayList<>();
    reader.read(table).files().values().forEach(rows::addAll);
    if (schema.findField("_deleted") != null) {
      rows.removeIf(row -> row.getField("_deleted").equals(true));
    } else if (schema.findField("_op") != null) {
      rows = latestEvents(rows, KEYS.getOrDefault(name, List.of("id")));
    }
    long width = schema.columns().stream().filter(field -> !field.name().startsWith("_")).count();
    return rows.stream()
        .map(row -> Arrays.toString(IntStream.range(0, (int) width).mapToObj(row::get).toArray()))
        .toList();
  }

  private List<Record> latestEvents(List<Record> events, List<String> key) {
    events.sort(Comparator.comparing(event -> (Long) event.getField("_sequence")));
    Map<List<Object>, Record> rows = new HashMap<>();
    for (Record event : events) {
      List<Object> id = key.stream().map(event::getField).toList();
      switch ((String) event.getField("_op")) {
        case "gap" -> {}
        case "delete" -> assertThat(rows.remove(id)).as("a row before %s", event).isNotNull();
        default -> rows.put(id, event);
      }
    }
    return new ArrayList<>(rows.values());
  }
}
