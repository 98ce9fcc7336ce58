package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.ArrayRowBuilder;
import io.icewake.source.SourceSnapshot.Chunk;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.MysqlServer;
import io.icewake.testing.MysqlServer.Flavour;
import io.icewake.writer.Slice;
import java.time.Duration;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Chunks that are read in short statements, across snapshots, and for slices. */
class MysqlResumeIT {
  /** Statements of about 100 kB. */
  private static final String SLOW = "copy-rate: 1MiB";

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void pausedChunksGoOnFromTheirBookmarksWhateverTheKey(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    Map<String, String> keys = SampleKeys.of(database);
    keys.put("enum('b', 'a')", "elt(1 + n % 3, 'a', 'b', 'neither')");
    keys.put(
        "datetime", "if(n < 9, '0000-00-00', concat('2024-', 1 + n % 6, '-', 29 + n div 6 % 2))");
    keys.put("varchar(9) charset cp932", "elt(1 + n % 3, _cp932 x'8790', _cp932 x'81e0', 'a')");
    SoftAssertions softly = new SoftAssertions();
    try (SnapshotFixture fixture = new SnapshotFixture(database, "", "")) {
      keys.forEach(
          (type, value) -> {
            SampleKeys.create(database, type, value, 120, 0);
            claimSize(database, 120, 400 << 20);
            List<Object> read = new ArrayList<>();
            int rounds =
                fixture.scan(
                    scan -> {
                      softly.assertThat(scan.chunks()).as(type).hasSizeGreaterThan(1);
                      List<String> left = leg(scan.chunks(), read, () -> true);
                      int count = 1;
                      for (; !left.isEmpty(); count++) {
                        left = leg(scan.resume(left).orElseThrow(), read, () -> true);
                      }
                      return count;
                    });
            softly.assertThat(rounds).as(type).isGreaterThan(1);
            softly.assertThat(read).as(type).hasSize(120).doesNotHaveDuplicates();
          });
    }
    softly.assertAll();
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void chunksAreEvenAndTheServerReadsEachRowAboutOnce(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    Map<String, String> keys =
        Map.of("int", "n % 2", "bigint", "n * n * n", "char(32)", "left(sha2(n, 256), 32)");
    try (SnapshotFixture fixture = new SnapshotFixture(database, "", "")) {
      keys.forEach(
          (type, value) -> {
            SampleKeys.create(database, type, value, 20_000, 0);
            claimSize(database, 20_000, 10 << 20);
            fixture.scan(
                scan -> {
                  long before = SampleKeys.rowsRead(database);
                  List<Integer> sizes =
                      scan.chunks().stream().map(one -> read(List.of(one)).size()).toList();
                  assertThat(sizes).as(type).hasSize(2).allMatch(size -> size > 5000);
                  assertThat(sizes.get(0) + sizes.get(1)).isEqualTo(20_000);
                  return assertThat(SampleKeys.rowsRead(database) - before).isLessThan(23_000);
                });
          });
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MARIADB"})
  void aBookmarkOutlastsOnlyChangesThatKeepTheOrderOfTheKey(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    List<String> harmless =
        List.of(
            "add c int first",
            "rename column k to j",
            "modify k varchar(20), modify n bigint",
            "force");
    List<String> harmful =
        List.of(
            "modify k varchar(9) collate utf8mb4_bin",
            "drop primary key, add primary key (k desc, n)",
            "drop primary key, add primary key (k, m)",
            "drop primary key",
            "engine MyISAM");
    try (SnapshotFixture fixture = new SnapshotFixture(database, SLOW, "")) {
      for (String change : Stream.concat(harmless.stream(), harmful.stream()).toList()) {
        SampleKeys.create(database, "varchar(9)", "elt(1 + n % 3, 'a', 'B', 'c')", 1500, 0);
        database.execute("alter table t add m int not null default 0; update t set m = -n");
        List<Object> read = new ArrayList<>();
        List<String> left = fixture.scan(scan -> leg(scan.chunks(), read, () -> true));
        database.execute("alter table t " + change);

        Optional<Integer> rest =
            fixture.scan(scan -> scan.resume(left).map(all -> read(all).size()));

        assertThat(left).singleElement().asString().doesNotContain("`", "'");
        assertThat(rest)
            .as(change)
            .isEqualTo(
                harmless.contains(change) ? Optional.of(1500 - read.size()) : Optional.empty());
      }
      assertThat(fixture.<Optional<List<Chunk>>>scan(scan -> scan.resume(List.of("0-7"))))
          .isEmpty();
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL_8", "MARIADB"})
  void aScanGoesOnAlongDescendingUniqueVersionedAndPartitionedIndexes(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    List<String> changes =
        List.of(
            "drop primary key, add primary key (k desc, n), add unique (n)",
            "drop primary key, add primary key (k, n desc), add unique (n)",
            "drop primary key, add unique (n)",
            flavour == Flavour.MARIADB
                ? "add unique (n), add system versioning"
                : "drop primary key, add primary key (n) partition by hash (n) partitions 3");
    try (SnapshotFixture fixture = new SnapshotFixture(database, "", "key: [n]")) {
      for (String change : changes) {
        SampleKeys.create(database, "int", "n % 3", 1500, 0);
        database.execute("alter table t " + change, "update t set pad = 'new'");
        List<Object> read = new ArrayList<>();
        List<String> left = fixture.scan(scan -> leg(scan.chunks(), read, () -> true));
        read.addAll(fixture.scan(scan -> read(scan.resume(left).orElseThrow())));

        assertThat(left).as(change).isNotEmpty();
        assertThat(read).as(change).hasSize(1500).doesNotHaveDuplicates();
      }
    }
  }

  @Test
  void aConfidentialKeyOrATableWithoutTransactionsHasNoBookmarksAndIsReadWhole() {
    MysqlDatabase database = MysqlServer.shared(Flavour.MARIADB).newDatabase();
    SampleKeys.create(database, "int", "n", 3000, 0);
    for (String rule : List.of("columns: {k: hash}", "")) {
      database.execute("alter table t engine " + (rule.isEmpty() ? "Aria" : "InnoDB"));
      try (SnapshotFixture fixture = new SnapshotFixture(database, "", rule)) {
        List<Object> read = new ArrayList<>();
        List<String> left =
            fixture.scan(
                scan -> {
                  assertThat(scan.chunks()).allMatch(chunk -> chunk.bookmark().isEmpty());
                  return leg(scan.chunks(), read, () -> true);
                });
        assertThat(left).isEmpty();
        assertThat(read).hasSize(3000);
      }
    }
  }

  @Test
  void allConnectionsTogetherKeepToTheRateInStatementsOfTheirShare() {
    MysqlDatabase database = MysqlServer.shared(Flavour.MARIADB).newDatabase();
    SampleKeys.create(database, "int", "n", 10_000, 1040);
    database.execute("analyze table t");
    String selects =
        "select variable_value from information_schema.global_status where variable_name = 'com_select'";
    long start = System.nanoTime();
    try (SnapshotFixture fixture = new SnapshotFixture(database, "copy-rate: 5MiB", "")) {
      long statements =
          fixture.scan(
              scan -> {
                assertThat(scan.chunks()).hasSize(2);
                long before = Long.parseLong(database.value(selects));
                scan.chunks().stream()
                    .map(chunk -> inThread(() -> chunk.read(row -> {})))
                    .toList()
                    .forEach(CompletableFuture::join);
                return Long.parseLong(database.value(selects)) - before;
              });

      assertThat(statements).isGreaterThanOrEqualTo(20);
      assertThat(Duration.ofNanos(System.nanoTime() - start))
          .isGreaterThan(Duration.ofMillis(1900));
    }
  }

  @ParameterizedTest
  @EnumSource
  void everyLegOfACopyThatGivesWayToDdlKeepsSomeRows(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    SampleKeys.create(database, "int", "n", 1500, 200);
    List<Object> read = Collections.synchronizedList(new ArrayList<>());
    try (SnapshotFixture fixture = new SnapshotFixture(database, SLOW, "")) {
      List<String> left =
          fixture.scan(scan -> List.of(scan.chunks().get(0).bookmark().orElseThrow()));
      for (int legs = 0; !left.isEmpty(); legs++) {
        int before = read.size();
        List<String> bookmarks = left;
        String ddl = "set lock_wait_timeout = 60; alter table t add c%s int".formatted(legs);
        List<CompletableFuture<Void>> altering = new ArrayList<>();
        left =
            fixture.scan(
                scan -> {
                  altering.add(inThread(() -> database.execute(ddl)));
                  while (!scan.isAwaited()) {
                    LockSupport.parkNanos(1_000_000);
                  }
                  List<Chunk> chunks = scan.resume(bookmarks).orElseThrow();
                  // This takes one connection and the leg the other, and neither queues up.
                  Slice none = new Slice.Values(List.of(1, 2), Set.of(List.of(0, 0)));
                  assertThat(read(scan.chunks(none).orElseThrow())).isEmpty();
                  return leg(chunks, read, () -> false);
                });
        altering.get(0).join();
        assertThat(left.isEmpty() || read.size() > before).isTrue();
        assertThat(read.size() - before).isLessThan(1500);
      }
    }
    assertThat(read).hasSize(1500).doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @EnumSource
  void aSliceReadsOnlyItsPartitionOrItsKeysAlsoWhenItIsResumed(Flavour flavour) {
    MysqlDatabase database = MysqlServer.shared(flavour).newDatabase();
    database.execute(
        """
        create table t (day date, n int, f float, primary key (n, day)) partition by range columns (day)
          (partition a values less than ('2024-01-02'), partition b values less than ('2024-01-03'),
           partition c values less than (maxvalue))""",
        "insert into t select '2024-01-01' + interval n % 10 day, n, 0 from "
            + SampleKeys.numbers(30_000),
        "analyze table t");
    int day = (int) LocalDate.parse("2024-01-02").toEpochDay();
    Slice partition = new Slice.Range(List.of(1), List.of(day), List.of(day + 1));
    Slice keys =
        new Slice.Values(
            List.of(2, 1),
            IntStream.range(0, 300)
                .mapToObj(i -> List.<Object>of(1 + 10 * i, day))
                .collect(Collectors.toSet()));
    try (SnapshotFixture fixture = new SnapshotFixture(database, "", "")) {
      List<Object> read = new ArrayList<>();
      List<String> left =
          fixture.scan(scan -> leg(scan.chunks(partition).orElseThrow(), read, () -> true));
      assertThat(left).isNotEmpty();
      database.execute("alter table t add c int after n");

      fixture.scan(
          scan -> {
            long before = SampleKeys.rowsRead(database);
            read.addAll(read(scan.resume(left).orElseThrow()));
            assertThat(read(scan.chunks(keys).orElseThrow())).hasSize(300);
            assertThat(SampleKeys.rowsRead(database) - before).isLessThan(4000);
            return assertThat(scan.chunks(new Slice.Range(List.of(4), List.of(1f), List.of())))
                .isEmpty();
          });
      assertThat(read).hasSize(3000).doesNotHaveDuplicates().allMatch(n -> (int) n % 10 == 1);
    }
  }

  /** The server's estimate of a table decides on its chunks, and on the first statement's rows. */
  private static void claimSize(MysqlDatabase database, int rows, long bytes) {
    String table = "database_name = '%s' and table_name = 't'".formatted(database.name());
    database.execute(
        "analyze table t",
        "update mysql.innodb_table_stats set n_rows = %s, clustered_index_size = %s where %s"
            .formatted(rows, bytes / 16_384, table),
        // Each has one of the servers load the statistics again.
        "flush tables t; rename table t to u, u to t");
  }

  /** Reads the second column until the pause, and gives the bookmarks of what is left. */
  private static List<String> leg(List<Chunk> chunks, List<Object> read, BooleanSupplier pause) {
    return chunks.stream()
        .flatMap(
            chunk -> chunk.readUntil(new ArrayRowBuilder(row -> read.add(row[1])), pause).stream())
        .map(rest -> rest.bookmark().orElseThrow())
        .toList();
  }

  private static List<Object> read(List<Chunk> chunks) {
    List<Object> read = new ArrayList<>();
    chunks.forEach(chunk -> chunk.read(row -> read.add(row[1])));
    return read;
  }

  private static CompletableFuture<Void> inThread(Runnable work) {
    return CompletableFuture.runAsync(work, task -> new Thread(task).start());
  }
}
