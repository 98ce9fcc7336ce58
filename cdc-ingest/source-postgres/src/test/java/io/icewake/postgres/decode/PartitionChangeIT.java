package io.icewake.postgres.decode;

import static io.icewake.source.PartitionChange.Remaining.LOGGED;
import static io.icewake.source.PartitionChange.Remaining.UNKNOWN;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.source.PartitionChange;
import io.icewake.source.SourceTable;
import io.icewake.testing.Database;
import io.icewake.writer.Slice;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass
@ValueSource(ints = {14, 18})
class PartitionChangeIT extends MirroredTable {
  private static final String PUBLISH =
      "; create publication pub for table t with (publish_via_partition_root)";
  private static final String RANGES =
      """
      create table t (id int primary key, v text) partition by range (id);
      create table low partition of t for values from (0) to (10);
      create table high partition of t for values from (10) to (20);
      insert into t values (1), (11), (12)
      """;
  private static final String DEFAULT =
      "; create table rest partition of t default; insert into t values (91), (92), (93), (94)";

  private void assertFollowedByReading(int rows) throws SQLException {
    int before = mirror.rowsRead();
    assertFollowed();
    assertThat(mirror.rowsRead() - before).as("rows read").isEqualTo(rows);
  }

  private void assertLeftUnread() throws SQLException {
    mirror.partitionChanges();
    assertFollowedByReading(0);
    assertThat(mirror.partitionChanges())
        .isNotEmpty()
        .allMatch(change -> change.dropped() && change.remaining() == LOGGED);
  }

  @Test
  void aPartitionThatLeavesIsNotReadAndOneThatComesOrIsRewrittenReadsOnlyItself()
      throws SQLException {
    given(RANGES + PUBLISH);
    run("alter table t detach partition low concurrently");
    assertLeftUnread();
    run(
        "insert into low values (2); alter table t attach partition low for values from (0) to (10)");
    assertFollowedByReading(2);
    run("create table rest partition of t default; insert into t values (91), (92), (93), (94)");
    assertFollowedByReading(0);
    run("truncate low; insert into t values (3), (95)");
    assertFollowedByReading(1);
    run("vacuum full high");
    assertFollowedByReading(2);
    database.execute(
        "create table top (like t); insert into top values (21);"
            + " alter table t attach partition top for values from (20) to (30)",
        "insert into t values (22), (13)");
    assertFollowedByReading(2);
    run(
        "create table beside partition of t for values from (30) to (40); insert into t values (31)");
    assertFollowedByReading(0);
    run("drop table low; alter table t detach partition high");
    assertLeftUnread();
    run("drop table rest");
    assertLeftUnread();
    run("truncate t; insert into t values (23)");
    assertFollowedByReading(1);
    assertThat(mirror.partitionChanges()).singleElement().matches(change -> !change.dropped());
  }

  @Test
  void rowsThatReachTheDefaultPartitionAfterADropAreKept() throws SQLException {
    given(RANGES + DEFAULT + PUBLISH);
    run("insert into t values (95)");
    assertThat(mirror.follow()).isEmpty();
    run("drop table low; insert into t values (2)");
    assertFollowedByReading(1);

    given(
        RANGES
            + "; create table rest partition of t default partition by hash (id);"
            + " create table sub partition of rest for values with (modulus 1, remainder 0)"
            + PUBLISH);
    run("insert into t values (95)");
    assertThat(mirror.follow()).isEmpty();
    run("drop table low; insert into t values (2)");
    assertFollowedByReading(1);
  }

  @Test
  void aDropThatTheLogShowsBeforeTheCatalogKeepsTheRowsThatFollowIt() throws Exception {
    given(RANGES + DEFAULT + PUBLISH);
    Database admin = server.database("postgres");
    String waiting = "from pg_stat_activity where wait_event = 'SyncRep'";
    admin.execute(
        "alter system set synchronous_standby_names = 'absent'", "select pg_reload_conf()");
    try {
      awaitTrue(admin, "current_setting('synchronous_standby_names') <> ''");
      // The checkpointer takes the setting a moment later, and no commit waits until then.
      admin.execute("checkpoint");
      CompletableFuture<Void> commit =
          CompletableFuture.runAsync(
              () -> database.execute("drop table low; insert into t values (2)"));
      awaitTrue(admin, "exists (select " + waiting + ")");
      assertThat(mirror.follow()).isEmpty();
      assertThat(mirror.rows()).hasSize(8);
      mirror.restart();
      admin.execute("select pg_cancel_backend(pid) " + waiting);
      commit.get();
    } finally {
      admin.execute("alter system reset synchronous_standby_names", "select pg_reload_conf()");
    }
    assertFollowed();
  }

  @Test
  void aPartitionThatTakesTheBoundsOfADroppedOneKeepsItsRows() throws SQLException {
    given(RANGES + PUBLISH);
    run(
        "drop table low; create table low partition of t for values from (0) to (10); insert into t values (2)");
    assertFollowedByReading(1);
    mirror.partitionChanges();
    run(
        "drop table low; create table low (like t); insert into low values (3);"
            + " alter table t attach partition low for values from (-5) to (5)");
    assertFollowedByReading(1);
    assertThat(mirror.partitionChanges()).allMatch(change -> change.remaining() == UNKNOWN);
  }

  @Test
  void rowsLoggedJustBeforeADropCostNoReadOfOtherPartitions() throws SQLException {
    given(RANGES + DEFAULT + PUBLISH);
    run("insert into t values (2), (13), (3); drop table low");
    assertFollowedByReading(0);
    assertThat(mirror.partitionChanges())
        .map(PartitionChange::rows)
        .containsExactly(new Slice.Range(List.of(1), List.of(0), List.of(10)));
  }

  @Test
  void rowsLoggedUnderBoundsThatTheCatalogNeverShowedLeaveWithTheirPartition() throws SQLException {
    given(RANGES + PUBLISH);
    run("insert into t values (13)");
    assertThat(mirror.follow()).isEmpty();
    run(
        "alter table t detach partition low; alter table t attach partition low for values from (-9) to (10);"
            + " insert into t values (2); insert into t values (-2); drop table low;"
            + " create table below partition of t for values from (-9) to (0); insert into t values (-3)");
    assertThat(mirror.follow(1)).isEmpty();
    mirror.restart();
    assertFollowedByReading(1);
    run(
        "create table brief partition of t for values from (20) to (30); insert into t values (21); drop table brief");
    assertFollowedByReading(0);
  }

  @Test
  void aRangeOfHashPartitionsComesAndGoesAsOne() throws SQLException {
    String halves =
        "create table %1$s0 partition of %1$s for values with (modulus 2, remainder 0);"
            + " create table %1$s1 partition of %1$s for values with (modulus 2, remainder 1)";
    given(
        RANGES
            + "; create table a partition of t for values from (20) to (30) partition by hash (id);"
            + halves.formatted("a")
            + "; insert into t select generate_series(20, 25)"
            + PUBLISH);
    run("create table b (like t) partition by hash (id);" + halves.formatted("b"));
    run(
        "insert into b values (31); alter table t attach partition b for values from (30) to (40);"
            + " insert into t values (32), (26)");
    assertFollowedByReading(2);
    run("drop table b0");
    assertFollowedByReading(Integer.parseInt(database.value("select count(*) from b")));
    run("drop table a");
    assertLeftUnread();
  }

  @Test
  void twoDescriptionsTellWhichPartitionsLeftBetweenThem() throws SQLException {
    given(RANGES + DEFAULT + PUBLISH);
    PostgresDetails stored = PostgresDetails.of(mirror.table());
    run("truncate low; drop table high");
    assertThat(stored.partitionsDroppedBy(PostgresDetails.of(mirror.survey())))
        .isEqualTo(new Slice.Range(List.of(1), List.of(10), List.of(20)));
    run("create table top partition of t for values from (20) to (30); drop table rest");
    assertThat(stored.partitionsDroppedBy(PostgresDetails.of(mirror.survey())))
        .isEqualTo(
            Slice.anyOf(
                List.of(
                    new Slice.Range(List.of(1), List.of(10), List.of(20)),
                    new Slice.Not(new Slice.Range(List.of(1), List.of(0), List.of(20))))));
  }

  @Test
  void rowsThatOnlyAReadHasSeenLeaveWithTheirPartition() throws SQLException {
    given(RANGES + DEFAULT + PUBLISH);
    run("truncate rest; insert into t values (13)");
    assertThat(mirror.follow()).isEmpty();
    run(
        "create table top (like t); insert into top values (21); alter table t attach partition top for values from (20) to (30)");
    mirror.readSlices();
    assertThat(mirror.rows()).hasSize(5);
    run("drop table top");
    assertFollowedByReading(0);
  }

  @Test
  void aPartitionThatWasFilledAsItWasCreatedIsReadAlone() throws SQLException {
    given(RANGES + DEFAULT + PUBLISH);
    database.execute(
        "create table top partition of t for values from (20) to (30); insert into t values (21);"
            + " truncate top; insert into t values (22)");
    assertFollowedByReading(1);
  }

  @Test
  void aDescriptionWithNoBoundsGainsThemOrElseReadsEverything() throws SQLException {
    UnaryOperator<String> old = json -> json.replaceAll(",\\[0,\"r\",\\[1],[^ ]*?\"]]", "");
    given(RANGES + PUBLISH);
    mirror.restart(old);
    assertThat(mirror.table().details().toJson()).contains("true,null]");
    assertFollowedByReading(0);
    mirror.restart(old);
    run("drop table low");
    assertFollowedByReading(2);
  }

  @Test
  void boundsOnAnExcludedColumnAreNotStored() throws SQLException {
    given(
        "create table t (id int, v text) partition by list (v); alter table t replica identity full;"
            + " create table p partition of t for values in ('secret'); alter table p replica identity full"
            + PUBLISH,
        "tables: {public.t: {columns: {v: drop}}}");
    assertThat(mirror.survey().details().toJson()).doesNotContain("secret");
  }

  @Test
  void describingPartitionsWaitsForNoLock() throws SQLException {
    given(RANGES + DEFAULT + PUBLISH);
    run("alter table t add c int default 4; drop table low; insert into t values (2)");

    try (Connection holder = database.connect();
        Statement statement = holder.createStatement()) {
      SourceTable surveyed = mirror.survey();
      assertThat(mirror.follow(0)).isEmpty();
      holder.setAutoCommit(false);
      statement.execute("lock table t");
      statement.execute("set idle_in_transaction_session_timeout = '20s'");
      assertThat(mirror.reconcile(surveyed)).isEmpty();
      assertThat(mirror.decoder().initialDefault(3)).isEqualTo(4);
      // It would have lost its connection, had the decoder waited for it.
      statement.execute("rollback");
    }
  }

  @Test
  void randomUpkeepIsFollowedExactlyHoweverFarTheCatalogIsAhead() throws SQLException {
    long seed = Long.getLong("seed", major);
    System.out.println("PartitionChangeIT seed " + seed);
    Random random = new Random(seed);
    given(
        "create table t (id int primary key, v text) partition by range (id);"
            + " create table s partition of t for values from (20) to (40) partition by range (id)"
            + PUBLISH);
    int applied = 0;
    try (Connection connection = database.connect();
        Statement statement = connection.createStatement()) {
      for (int round = 0; round < Integer.getInteger("rounds", 25); round++) {
        for (int step = random.nextInt(30); step >= 0; step--) {
          applied +=
              tryTo(
                  statement,
                  randomChange(random)
                      + (random.nextInt(4) == 0 ? ";" + randomChange(random) : ""));
          for (int row = random.nextInt(4); row > 0; row--) {
            tryTo(
                statement,
                "insert into t values (%s) on conflict (id) do update set v = '%s'"
                    .formatted(random.nextInt(50), step));
          }
          if (random.nextInt(5) == 0) {
            assertThat(mirror.follow(random.nextInt(6))).isEmpty();
          }
          if (random.nextInt(10) == 0) {
            assertThat(mirror.follow()).isEmpty();
            mirror.readSlices();
          }
          if (random.nextInt(12) == 0) {
            mirror.restart();
          }
        }
        assertFollowed();
      }
    }
    assertThat(applied).as("changes that the server took").isGreaterThan(50);
  }

  private static String randomChange(Random random) {
    String parent = random.nextInt(3) == 0 ? "s" : "t";
    String table = "p" + random.nextInt(6);
    int from = random.nextInt(10) * 5;
    String bound =
        random.nextInt(6) == 0
            ? "default"
            : "for values from (%s) to (%s)".formatted(from, from + 5 + 5 * random.nextInt(2));
    return switch (random.nextInt(13)) {
      case 0, 1, 2 -> "create table %s partition of %s %s".formatted(table, parent, bound);
      case 3 -> "create table %s (like t); insert into %1$s values (%s)".formatted(table, from);
      case 4, 5 ->
          "delete from %2$s where (select not relispartition from pg_class where relname = '%2$s'); alter table %1$s attach partition %2$s %3$s"
              .formatted(parent, table, bound);
      case 6 -> "alter table %s attach partition %s %s".formatted(parent, table, bound);
      case 7, 8 -> "alter table %s detach partition %s".formatted(parent, table);
      case 9 -> "drop table " + table;
      case 10 -> "truncate " + table;
      case 11 -> "insert into t values (%s)".formatted(from + 1);
      default ->
          random.nextInt(3) == 0
              ? "alter table t detach partition s"
              : "alter table t attach partition s "
                  + (bound.equals("default") ? bound : "for values from (20) to (40)");
    };
  }

  /** Many random statements name a table that is not there, or bounds that are taken. */
  private static int tryTo(Statement statement, String sql) throws SQLException {
    try {
      statement.execute(sql);
      return 1;
    } catch (SQLException e) {
      if (e.getSQLState().equals("42601") || !e.getSQLState().matches("(23|42).*")) {
        throw e;
      }
      return 0;
    }
  }

  private static void awaitTrue(Database database, String condition) {
    Instant deadline = Instant.now().plusSeconds(60);
    while (!"t".equals(database.value("select " + condition))) {
      assertThat(Instant.now()).as(condition).isBefore(deadline);
      LockSupport.parkNanos(20_000_000);
    }
  }
}
