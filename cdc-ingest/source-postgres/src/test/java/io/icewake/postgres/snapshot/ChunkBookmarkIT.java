package io.icewake.postgres.snapshot;

import static io.icewake.postgres.snapshot.TestTables.T;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.ArrayRowBuilder;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceSnapshot.Chunk;
import io.icewake.testing.Database;
import io.icewake.testing.PostgresServer;
import io.icewake.testing.SharedServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(SharedServer.class)
class ChunkBookmarkIT {
  /** Gives statements of about 200 kB. */
  private static final String RATE = "  copy-rate: 3MiB\n";

  private static final String FILL =
      "insert into t select n, repeat('x', 200) from generate_series(%s, %s) n";
  private static final String PARTITIONED =
      """
      create table t (id numeric(9) primary key, v text) partition by range (id);
      create table a partition of t for values from (1) to (1001);
      create table b partition of t for values from (1001) to (2001);
      create table c partition of t for values from (2001) to (3001);
      """
          + FILL.formatted(1, 3000);

  private final Database database;
  private final List<Long> ids = new ArrayList<>();

  ChunkBookmarkIT(PostgresServer server) {
    this.database = server.newDatabase();
  }

  /** An integer key is read in ranges of keys, and any other in ranges of pages. */
  @ParameterizedTest
  @CsvSource({"int, vacuum full t", "numeric(9), vacuum freeze t"})
  void legsBetweenMigrationsGiveEachUntouchedRowOnce(String keyType, String upkeep) {
    database.execute(
        "create table t (id %s primary key, v text)".formatted(keyType), FILL.formatted(1, 30000));
    try (TestTables tables = new TestTables(database.url(), "  copy-rate: 12MiB\n")) {
      List<String> left = leg(tables, null).orElseThrow();
      assertThat(left).hasSize(TestTables.THREADS);
      for (int i = 0; i < 3; i++) {
        database.execute(
            "alter table t add c%s int default 1".formatted(i),
            i == 0 ? "alter table t rename id to k" : upkeep,
            "update t set v = 'changed' where k % 100 = 0",
            FILL.formatted(100001 + i * 500, 100500 + i * 500));
        left = leg(tables, left).orElseThrow();
      }
      finish(tables, left);
    }
    assertThat(ids.stream().filter(id -> id <= 30000 && id % 100 != 0).sorted().toList())
        .isEqualTo(LongStream.rangeClosed(1, 30000).filter(id -> id % 100 != 0).boxed().toList());
  }

  @ParameterizedTest
  @ValueSource(strings = {"t", "all tables in schema public"})
  void aDroppedPartitionIsSkippedAndANewOneIsNotRead(String granted) {
    String user = database.name();
    database.execute(
        PARTITIONED,
        "create role %1$s login replication password 'pw'; grant select on %2$s to %1$s"
            .formatted(user, granted));
    try (TestTables tables = new TestTables(database.url(user, "pw"), RATE)) {
      List<String> left = leg(tables, null).orElseThrow();
      ids.removeIf(id -> id > 1000 && id <= 2000);
      assertThat(ids).isNotEmpty().hasSizeLessThan(1000);
      database.execute(
          "drop table b; create table d partition of t default", FILL.formatted(5000, 5010));
      finish(tables, leg(tables, left).orElseThrow());
    }
    assertThat(ids).hasSize(2000).doesNotHaveDuplicates().allMatch(id -> id <= 3000);
  }

  @Test
  void aRewrittenPartitionIsPlannedAnewOnlyIfNoneOfItWasRead() {
    database.execute(PARTITIONED);
    try (TestTables tables = new TestTables(database.url(), RATE)) {
      List<String> first = leg(tables, null).orElseThrow();
      database.execute("vacuum full c");
      finish(tables, leg(tables, first).orElseThrow());
      assertThat(ids).hasSize(3000).doesNotHaveDuplicates();

      database.execute("vacuum full a");
      assertThat(leg(tables, first)).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "alter table t alter id type int using -id",
        "alter table t rename to u; create table t (like u including all)"
      })
  void rangesOfKeysNoLongerTellOnceTheKeysMayBeOthers(String change) {
    database.execute("create table t (id int primary key, v text)", FILL.formatted(1, 1000));
    try (TestTables tables = new TestTables(database.url(), RATE)) {
      List<String> left = leg(tables, null).orElseThrow();
      database.execute(change);
      assertThat(leg(tables, left)).isEmpty();
    }
  }

  @Test
  void aBookmarkHasNoValueOfAHashedKey() {
    database.execute(
        "create table t (id bigint primary key, v text)",
        FILL.formatted(777_777_770_000L, 777_777_771_000L));
    String hashed =
        "tables:\n  public.t:\n    columns: {id: hash}\nhash-secret: 0123456789abcdef0123456789abcdef\n";
    try (TestTables plain = new TestTables(database.url(), RATE);
        TestTables hiding = new TestTables(database.url(), RATE + hashed)) {
      List<String> withKeys = leg(plain, null).orElseThrow();
      assertThat(withKeys).singleElement().asString().contains("77777777");
      assertThat(leg(hiding, null).orElseThrow())
          .singleElement()
          .asString()
          .doesNotContain("7777777");
      assertThat(leg(hiding, withKeys)).isEmpty();
    }
  }

  /** Only the least time is asserted, which no slow machine can fail. */
  @ParameterizedTest
  @ValueSource(strings = {"int", "numeric(9)"})
  void allThreadsTogetherKeepToTheRateInShortStatements(String keyType) {
    database.execute(
        "create table t (id %s primary key, v text)".formatted(keyType), FILL.formatted(1, 40000));
    try (TestTables tables = new TestTables(database.url(), "  copy-rate: 5MiB\n");
        SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      long start = System.nanoTime();
      int mostRows =
          scan.chunks().parallelStream().mapToInt(ChunkBookmarkIT::mostRows).max().orElseThrow();
      // That is 1.57 s at this rate, of which half a second may be made up for.
      assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(1));
      assertThat(mostRows * 207).isLessThan((5 << 20) / TestTables.THREADS / 4);
    }
  }

  /** The most rows that one statement gave. */
  private static int mostRows(Chunk chunk) {
    List<Integer> counts = new ArrayList<>(List.of(0));
    chunk.readUntil(
        new ArrayRowBuilder(row -> counts.set(0, counts.get(0) + 1)),
        () -> {
          counts.add(0, 0);
          return false;
        });
    return counts.stream().mapToInt(count -> count).max().orElseThrow();
  }

  private void finish(TestTables tables, List<String> bookmarks) {
    assertThat(bookmarks).isNotEmpty();
    try (SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      TestTables.rows(scan.resume(bookmarks).orElseThrow())
          .forEach(row -> ids.add(((Number) row.get(0)).longValue()));
    }
  }

  /** Runs one statement of each chunk in a new snapshot, and returns the bookmarks of the rest. */
  private Optional<List<String>> leg(TestTables tables, List<String> bookmarks) {
    try (SourceSnapshot snapshot = tables.openView();
        SourceSnapshot.Scan scan = snapshot.scan(T)) {
      ArrayRowBuilder rows = new ArrayRowBuilder(row -> ids.add(((Number) row[0]).longValue()));
      return (bookmarks == null ? Optional.of(scan.chunks()) : scan.resume(bookmarks))
          .map(
              chunks ->
                  chunks.stream()
                      .flatMap(chunk -> chunk.readUntil(rows, () -> true).stream())
                      .map(rest -> rest.bookmark().orElseThrow())
                      .toList());
    }
  }
}
