package io.icewake.postgres;

import static io.icewake.postgres.Follower.await;
import static io.icewake.postgres.Follower.changes;
import static io.icewake.postgres.Follower.drain;
import static io.icewake.postgres.Follower.establish;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.source.ChangeStream;
import io.icewake.source.Finding.Severity;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Followers.class)
class SlotIT {
  private final Follower follower;

  SlotIT(Follower follower) {
    this.follower = follower;
  }

  @Test
  void onlyOneSourceHoldsTheClaimUntilItCloses() {
    Source first = follower.source();
    Source second = follower.source();
    assertThat(first.claim()).isTrue();
    establish(first);

    assertThat(second.claim()).isFalse();
    assertThatThrownBy(second::initializeLog).hasMessageContaining("Another icewake process");
    assertThatThrownBy(second::teardown).hasMessageContaining("Another icewake process");
    first.close();
    assertThat(second.claim()).isTrue();
  }

  @Test
  void openingWaitsForTheLastReaderToLetGo() {
    Source first = follower.source();
    LogPosition start = establish(first);
    follower.open(first, start);
    Source second = follower.source();
    CompletableFuture<ChangeStream> opening =
        CompletableFuture.supplyAsync(() -> second.openLog(start));
    await(
        follower.database,
        "select count(*) > 0 from pg_stat_activity where datname = current_database()"
            + " and backend_type = 'walsender' and query like '%pg_replication_slots%'");

    first.close();

    try (ChangeStream log = opening.join()) {
      assertThat(drain(second, log)).hasSize(1);
    }
  }

  @Test
  void aSlotThatSomebodyReadsIsNotMadeAnew() {
    Source first = follower.source();
    LogPosition start = establish(first);
    first.close();
    Source reader = follower.source();
    ChangeStream log = follower.open(reader, start);

    assertThatThrownBy(follower.source()::initializeLog)
        .isInstanceOf(OutageException.class)
        .hasMessageContainingAll(follower.slot, "in use");
    assertThat(drain(reader, log)).hasSize(1);
  }

  @Test
  void aMissingSlotIsRefusedAndNotCreated() {
    Source source = follower.source();
    LogPosition start = establish(source);
    follower.slotColumn("pg_drop_replication_slot(slot_name)");

    assertThatThrownBy(() -> source.openLog(start))
        .isInstanceOf(SetupException.class)
        .hasMessageContainingAll(follower.slot, start.toString(), "icewake resync --all");
    assertThatThrownBy(source::holdLog).hasMessageContaining("icewake resync --all");
    assertThat(source.retainedLogBytes()).isEmpty();
    assertThat(follower.slotColumn("count(*)")).isEqualTo("0");
  }

  @Test
  void aSlotMadeAnewRefusesThePositionsOfTheOldOne() {
    Source source = follower.source();
    LogPosition old = establish(source);
    follower.asOwner("insert into t values (1)");
    LogPosition fresh = establish(source);

    assertThatThrownBy(() -> source.openLog(old))
        .isInstanceOf(SetupException.class)
        .hasMessageContainingAll(old.toString(), "moved on to " + fresh, "icewake resync --all");
    assertThat(changes(drain(source, follower.open(source, fresh)))).isEmpty();
  }

  @Test
  void anotherDatabasesSlotAndPositionAreRefused() {
    LogPosition start = establish(follower.source());
    try (Follower other = new Follower(follower.database.server())) {
      Source source = other.source();
      establish(source);
      assertThatThrownBy(() -> source.openLog(start)).hasMessageContaining("different database");

      source.teardown();
      follower.database.execute(
          "select pg_create_logical_replication_slot('" + other.slot + "', 'pgoutput')");
      assertThatThrownBy(source::initializeLog)
          .isInstanceOf(SetupException.class)
          .hasMessageContaining("another database");
      assertThat(source.inspect().findings())
          .anyMatch(one -> one.severity() == Severity.ERROR && one.message().contains(other.slot));
      assertThat(source.teardown().get(0)).contains("It was left");
      assertThat(other.slotColumn("database")).isEqualTo(follower.database.name());
    }
  }

  @Test
  void aNamedSlotIsUsedFromThePresentAndNeverDropped() {
    follower.database.execute("select pg_create_logical_replication_slot('theirs', 'pgoutput')");
    follower.asOwner("insert into t values (1)");
    Source source = follower.source("slot: theirs");

    try (ChangeStream log = source.openLog(establish(source))) {
      follower.asOwner("insert into t values (2)");
      assertThat(changes(drain(source, log))).containsExactly("INSERT null [2, null]");
    }

    assertThat(source.teardown().get(0)).contains("Left the slot theirs");
    assertThat(
            follower.database.query(
                "select slot_name from pg_replication_slots where database = current_database()"))
        .containsExactly(List.of("theirs"));
  }

  @Test
  void teardownRemovesTheSlotAndThePublicationAndCanBeRepeated() {
    Source source = follower.source();
    establish(source);

    assertThat(source.teardown()).hasSize(2).allMatch(line -> line.startsWith("Dropped"));

    assertThat(follower.slotColumn("count(*)")).isEqualTo("0");
    assertThat(follower.database.query("select from pg_publication")).isEmpty();
    assertThat(source.teardown()).allMatch(line -> line.startsWith("There is no"));
  }

  @Test
  void closingEndsAWaitForOpenTransactionsAndLeavesNoSlot() throws SQLException {
    Source source = follower.source();
    String slots = "select count(*) = %s from pg_replication_slots where slot_name = '%s'";
    try (Connection writer = follower.database.connect()) {
      writer.createStatement().execute("begin; insert into t values (1)");
      CompletableFuture<LogPosition> establishing =
          CompletableFuture.supplyAsync(source::initializeLog);
      await(follower.database, slots.formatted(1, follower.slot));

      source.close();

      assertThatThrownBy(establishing::join).hasCauseInstanceOf(OutageException.class);
      await(follower.database, slots.formatted(0, follower.slot));
    }
  }
}
