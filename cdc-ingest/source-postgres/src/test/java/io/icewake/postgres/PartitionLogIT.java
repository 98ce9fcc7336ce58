package io.icewake.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.jdbc.SharedConnection;
import io.icewake.postgres.catalog.MissingValue;
import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresCatalog;
import io.icewake.postgres.decode.LiveCatalog;
import io.icewake.postgres.decode.PostgresTableDecoder;
import io.icewake.postgres.decode.QueriedCatalog;
import io.icewake.postgres.snapshot.TestTables;
import io.icewake.postgres.wal.PgOutputRow;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.testing.PostgresServer;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class PartitionLogIT {
  @Test
  void onlyTheLogShowsAPartitionThatCameAndWentWithItsRows() {
    try (PostgresServer server = PostgresServer.start();
        Follower follower = new Follower(server)) {
      follower.asOwner(
          "create table t (id int primary key) partition by range (id)",
          "create table kept partition of t for values from (0) to (10)");
      Source source = follower.source();
      LogPosition start = Follower.establish(source);
      SourceTable table = source.discoverTables().tables().get(0);
      follower.asOwner(
          "insert into t values (1), (2)",
          "create table brief partition of t for values from (10) to (20)",
          "insert into t values (11), (12)",
          "drop table brief",
          "insert into t values (3)");

      TableDecoder decoder = source.decoder(table);
      List<PgOutputRow> rows = Follower.rows(Follower.drain(source, follower.open(source, start)));
      assertThat(rows.stream().map(row -> changesPartitions(decoder, row)))
          .containsExactly(false, false, true, false, false);
      assertThat(changesPartitions(source.decoder(table), rows.get(4))).isFalse();
    }
  }

  @Test
  void aPartitionIsSuspectedOnlyIfItGetsRowsInTheTransactionThatCreatesIt() {
    String create = "create table p%1$s partition of sub for values in (%1$s);";
    String fill = "insert into t values (%1$s); truncate p%1$s;";
    try (PostgresServer server = PostgresServer.start();
        Follower follower = new Follower(server)) {
      follower.asOwner(
          "create table t (id int primary key) partition by list (id)",
          "create table sub partition of t default partition by list (id)");
      Source source = follower.source();
      ChangeStream log = follower.open(source, Follower.establish(source));
      follower.asOwner(
          create.formatted(1),
          "insert into t values (1)",
          (create + fill).formatted(2),
          ("begin; insert into t values (1) on conflict (id) do update set id = 1; savepoint s;"
                  + create
                  + fill
                  + "commit")
              .formatted(3));
      // The catalog is ahead of the log, as it is after a restart.
      TableDecoder decoder = source.decoder(source.discoverTables().tables().get(0));

      assertThat(Follower.rows(Follower.drain(source, log)))
          .map(row -> changesPartitions(decoder, row))
          .containsExactly(false, true, false, true);
    }
  }

  @Test
  void theFirstRowsOfManyPartitionsTakeOneDescriptionUntilAColumnIsAddedAgain() {
    try (PostgresServer server = PostgresServer.start();
        Follower follower = new Follower(server);
        TestTables catalog = new TestTables(follower.database.url(), "")) {
      follower.asOwner("create table t (id int primary key, v text) partition by list (id)");
      for (int id = 1; id <= 20; id++) {
        follower.asOwner("create table p%1$s partition of t for values in (%1$s)".formatted(id));
      }
      Source source = follower.source();
      ChangeStream log = follower.open(source, Follower.establish(source));
      SourceTable table = catalog.survey().discovered().tables().get(0);
      LiveCatalog queried =
          new QueriedCatalog(
              new SharedConnection(catalog::connection, IllegalStateException::new),
              new PostgresCatalog(Follower.settings(follower.url())),
              table.name(),
              () -> false);
      AtomicInteger descriptions = new AtomicInteger();
      TableDecoder decoder =
          new PostgresTableDecoder(
              table,
              new LiveCatalog() {
                @Override
                public Optional<SourceTable> describe(long oid) {
                  descriptions.incrementAndGet();
                  return catalog.describe(oid);
                }

                @Override
                public int highestColumn(long oid) {
                  return catalog.highestColumn(oid);
                }

                @Override
                public boolean isCreatedSince(long partition, long xid) {
                  return catalog.isCreatedSince(partition, xid);
                }

                @Override
                public List<Long> links(long partition) {
                  return queried.links(partition);
                }

                @Override
                public List<Long> invisible(List<Long> xids) {
                  return queried.invisible(xids);
                }

                @Override
                public List<MissingValue> missingValues(
                    long oid, PgAttribute column, List<Long> leaves) {
                  return queried.missingValues(oid, column, leaves);
                }
              });

      follower.asOwner("insert into t select generate_series(1, 20)");
      assertThat(Follower.rows(Follower.drain(source, log)))
          .hasSize(20)
          .allMatch(row -> decoder.follow(row.schema()).isEmpty());
      assertThat(descriptions).hasValue(1);

      follower.asOwner("alter table t drop v, add v text; update t set v = 'new' where id = 1");
      assertThat(decoder.follow(Follower.rows(Follower.drain(source, log)).get(0).schema()))
          .get()
          .asString()
          .contains("doubt");
    }
  }

  private static boolean changesPartitions(TableDecoder decoder, PgOutputRow row) {
    assertThat(decoder.follow(row.schema())).isEmpty();
    return !decoder.takePartitionChanges().isEmpty();
  }
}
