package io.icewake.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.postgres.decode.LiveCatalog;
import io.icewake.postgres.decode.PostgresTableDecoder;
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
      assertThat(rows.stream().map(row -> decoder.follow(row.schema()).isPresent()))
          .containsExactly(false, false, true, false, false);
      assertThat(source.decoder(table).follow(rows.get(4).schema())).isEmpty();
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
          .map(row -> decoder.follow(row.schema()).isPresent())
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
}
