package io.icewake.postgres;

import static io.icewake.postgres.Follower.await;
import static io.icewake.postgres.Follower.changes;
import static io.icewake.postgres.Follower.drain;
import static io.icewake.postgres.Follower.establish;
import static io.icewake.postgres.Follower.readOn;
import static io.icewake.postgres.Follower.tables;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.SetupException;
import io.icewake.source.ChangeStream;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding.Severity;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(Followers.class)
class PublicationIT {
  private final Follower follower;

  PublicationIT(Follower follower) {
    this.follower = follower;
  }

  private static TableName table(String name) {
    return new TableName("public", name);
  }

  private List<String> published() {
    return follower.database.query("select tablename from pg_publication_tables").stream()
        .map(row -> row.get(0))
        .toList();
  }

  private void runScript(DiscoveredTables inventory) {
    follower.database.execute(
        Stream.concat(inventory.findings().stream(), inventory.leftOut().values().stream())
            .flatMap(finding -> finding.sql().stream())
            .toArray(String[]::new));
  }

  @Test
  void tablesJoinWhenTheyAppearAndLeaveWhenTheyLoseTheirKeyOrAreExcluded() {
    Source source = follower.source();
    establish(source);
    follower.asOwner("create table u (id int primary key)", "create table loose (id int)");
    DiscoveredTables grown = source.discoverTables();
    assertThat(tables(grown)).containsExactly("t", "u");
    assertThat(source.discoverTables().tables()).isEqualTo(grown.tables());
    assertThat(published()).containsExactlyInAnyOrder("t", "u");

    follower.asOwner("alter table t drop constraint t_pkey");
    assertThat(source.discoverTables().leftOut()).containsOnlyKeys(table("t"), table("loose"));
    assertThat(published()).containsExactly("u");
    follower.asOwner("insert into t values (1)", "update t set id = 2");

    follower.source("exclude: public.u").discoverTables();
    assertThat(published()).isEmpty();
  }

  @Test
  void aLockedTableWaitsWhileTheOthersJoin() throws SQLException {
    Source source = follower.source();
    source.initializeLog();
    follower.asOwner("create table u (id int primary key)");
    try (Connection other = follower.database.connect()) {
      other.createStatement().execute("begin; lock t in share mode; insert into u values (1)");

      DiscoveredTables inventory = source.discoverTables();

      assertThat(tables(inventory)).containsExactly("u");
      assertThat(inventory.leftOut().get(table("t")).message()).contains("holds a lock");
    }
    assertThat(tables(source.discoverTables())).containsExactly("t", "u");
  }

  @Test
  void theScriptGivesUpOnALockedTableAndThenPublishesNothingOfIt() throws SQLException {
    follower.database.execute("create table loose (id int)", "grant select on loose to public");
    Source source = follower.source();
    establish(source);
    DiscoveredTables inventory = source.inspect();
    try (Connection other = follower.database.connect()) {
      other.createStatement().execute("begin; select from loose");

      assertThatThrownBy(() -> runScript(inventory)).hasMessageContaining("lock timeout");
    }
    assertThat(published()).containsExactly("t");
    runScript(inventory);
    assertThat(tables(source.discoverTables())).containsExactly("loose", "t");
  }

  @Test
  void aTableThatAutovacuumHoldsJoinsAllTheSame() {
    Source source = follower.source();
    source.initializeLog();
    follower.database.execute(
        "alter table t set (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1)",
        "insert into t select generate_series(1, 100000); delete from t",
        "alter system set autovacuum_naptime = 1",
        "select pg_reload_conf()");
    await(
        follower.database,
        "select count(*) > 0 from pg_stat_progress_vacuum where relid = 't'::regclass");
    follower.database.execute("alter system reset autovacuum_naptime", "select pg_reload_conf()");

    assertThat(tables(source.discoverTables())).containsExactly("t");
  }

  @Test
  void oneRunOfTheScriptServesARoleWithNoPrivilegeAtAll() {
    follower.database.execute(
        "create table \"it's $$ \\ \"\"odd\" (id int primary key)",
        "create role bare login password 'word'");
    String url = follower.database.url("bare", "word");
    DiscoveredTables before = follower.sourceAt(url).inspect();
    assertThat(before.tables()).isEmpty();
    assertThat(before.findings())
        .filteredOn(finding -> finding.severity() == Severity.ERROR)
        .hasSize(2);
    assertThat(follower.database.query("select from pg_publication")).isEmpty();

    runScript(before);

    Source source = follower.sourceAt(url);
    assertThat(source.inspect().findings()).noneMatch(one -> one.severity() == Severity.ERROR);
    ChangeStream log = follower.open(source, source.initializeLog());
    assertThat(tables(source.discoverTables())).containsExactly("it's $$ \\ \"odd", "t");
    follower.asOwner("insert into t values (1)");
    assertThat(changes(drain(source, log))).hasSize(1);

    follower.asOwner("alter table t drop constraint t_pkey");
    source.discoverTables();
    assertThat(published()).doesNotContain("t");
  }

  @Test
  void aTableOfAnotherOwnerIsLeftOutUntilAnAdministratorAddsIt() {
    follower.database.execute(
        "create table theirs (id int primary key)", "grant select on theirs to public");
    Source source = follower.source();
    source.initializeLog();

    DiscoveredTables inventory = source.discoverTables();

    assertThat(tables(inventory)).containsExactly("t");
    assertThat(inventory.leftOut().get(table("theirs")).message()).contains("only its owner");
    runScript(inventory);
    assertThat(tables(source.discoverTables())).containsExactly("t", "theirs");
  }

  @Test
  void anAdministratorsPublicationIsNeverAlteredAndItsFaultsHaveFixes() {
    follower.asOwner(
        "create table missing (id int primary key)",
        "create table filtered (id int primary key)",
        "create table narrow (id int primary key, v int)",
        "create table parted (id int primary key) partition by range (id)",
        "create table leaf partition of parted default",
        "create table unwanted (id int primary key)",
        "grant select on t, missing, filtered, narrow, parted to " + follower.user);
    follower.database.execute(
        "create publication theirs for table t, parted, unwanted, filtered where (id > 0),"
            + " narrow (id)",
        "revoke owner_%s from %s".formatted(follower.user, follower.user),
        "revoke create on database %s from %s".formatted(follower.database.name(), follower.user));
    List<String> before = published();
    Source source = follower.source("publication: theirs", "exclude: public.unwanted");
    source.initializeLog();

    DiscoveredTables inventory = source.discoverTables();

    assertThat(tables(inventory)).containsExactly("t");
    assertThat(inventory.leftOut()).isEqualTo(source.inspect().leftOut());
    assertThat(published()).isEqualTo(before);
    runScript(inventory);
    assertThat(tables(source.discoverTables()))
        .containsExactly("filtered", "missing", "narrow", "parted", "t");
    assertThat(source.teardown().get(1)).startsWith("Left the publication theirs");
    assertThat(published()).contains("unwanted");
  }

  @ParameterizedTest
  @ValueSource(strings = {"all tables", "tables in schema public"})
  void aPublicationOfManyTablesCarriesNewOnes(String scope) {
    follower.database.execute("create publication %s for %s".formatted(follower.slot, scope));
    Source source = follower.source();
    ChangeStream log = follower.open(source, establish(source));
    follower.asOwner("create table u (id int primary key)", "insert into u values (1)");

    assertThat(tables(source.discoverTables())).containsExactly("t", "u");
    assertThat(changes(drain(source, log))).containsExactly("INSERT null [1]");
  }

  @Test
  void aSecondPipelineLeavesTheFirstOnesPublicationAlone() {
    establish(follower.source());

    establish(follower.source("slot: second", "exclude: public.t"));

    assertThat(published()).containsExactly("t");
  }

  @Test
  void aPublicationWithoutDeletesIsAnError() {
    follower.database.execute("create publication theirs for table t with (publish = 'insert')");
    Source source = follower.source("publication: theirs");

    assertThatThrownBy(source::initializeLog)
        .isInstanceOf(SetupException.class)
        .hasMessageContaining("all four");
    runScript(source.inspect());
    source.initializeLog();
    assertThat(tables(source.discoverTables())).containsExactly("t");
  }

  @Test
  void aDroppedPublicationIsAGap() {
    Source source = follower.source();
    LogPosition start = establish(source);
    ChangeStream log = follower.open(source, start);
    follower.database.execute("drop publication " + follower.slot, "insert into t values (1)");

    assertThatThrownBy(() -> readOn(log)).hasMessageContaining("icewake resync --all");
    assertThatThrownBy(source::discoverTables).hasMessageContaining("icewake resync --all");
    assertThatThrownBy(() -> source.openLog(start)).hasMessageContaining("is gone");
  }
}
