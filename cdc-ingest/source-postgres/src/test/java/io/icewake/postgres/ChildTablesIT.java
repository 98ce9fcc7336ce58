package io.icewake.postgres;

import static io.icewake.postgres.Follower.tables;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Followers.class)
class ChildTablesIT {
  private static final TableName T = new TableName("public", "t");

  private final Follower follower;

  ChildTablesIT(Follower follower) {
    this.follower = follower;
  }

  private DiscoveredTables inspect(String... settings) {
    return follower.source(settings).inspect();
  }

  @Test
  void aParentIsLeftOutOnceItHasADescendantThatIsNeitherMirroredNorExcluded() {
    follower.database.execute("create schema far authorization owner_" + follower.user);
    Source source = follower.source("include: [public.*]");
    source.initializeLog();
    follower.asOwner("create table near (primary key (id)) inherits (t)");
    assertThat(tables(source.discoverTables())).containsExactly("near", "t");

    follower.asOwner("create table far.\"it's*\" (primary key (id)) inherits (near)");

    DiscoveredTables inventory = source.discoverTables();
    assertThat(inventory.tables()).isEmpty();
    String pattern = "'far.it''s\\*'";
    assertThat(inventory.leftOut().get(T).advice())
        .contains("far.it's*", "Add " + pattern + " to source.include");
    assertThat(tables(inspect("include: [public.*, " + pattern + "]"))).hasSize(3);
    assertThat(tables(inspect("include: [public.*]", "exclude: [far.*]"))).hasSize(2);
  }

  @Test
  void aParentIsLeftOutWithChildrenThatAreIncludedAndCannotBeMirrored() {
    follower.asOwner(
        "create table loose () inherits (t)",
        "create unlogged table fleeting (primary key (id)) inherits (t)");
    follower.database.execute(
        "create foreign data wrapper w; create server s foreign data wrapper w",
        "create foreign table remote () inherits (t) server s");

    assertThat(inspect().leftOut().get(T).message())
        .contains("public.fleeting, public.loose, public.remote");
    assertThat(inspect("exclude: [public.loose, public.fleeting]").leftOut()).containsOnlyKeys(T);
    DiscoveredTables mendable = inspect("exclude: [public.remote]");
    mendable.leftOut().values().forEach(one -> one.sql().forEach(follower.database::execute));
    assertThat(tables(inspect("exclude: [public.remote]")))
        .containsExactly("fleeting", "loose", "t");
  }

  /** The extensions' catalogs are stand-ins with the columns that icewake reads. */
  @Test
  void shardedTablesAndCompressedChunksAreLeftOut() {
    follower.asOwner("create table chunk_1 (id int primary key)");
    follower.database.execute(
        """
        set allow_system_table_mods = on;
        create table pg_catalog.pg_dist_shard as
          select 't'::regclass as logicalrelid, generate_series(102008, 102039) as shardid;
        create schema _timescaledb_catalog;
        create table _timescaledb_catalog.chunk (id, schema_name, table_name, compressed_chunk_id)
          as values (1, 'public', 'chunk_1', 2), (2, 'public', 'compressed_2', null);
        grant usage on schema _timescaledb_catalog to public;
        grant select on pg_dist_shard, _timescaledb_catalog.chunk to public
        """);

    DiscoveredTables inventory = inspect("include: [public.*]");

    assertThat(inventory.tables()).isEmpty();
    assertThat(inventory.leftOut().get(T).advice())
        .contains("public.t_102008", "and 27 more", "'public.t_*' to source.exclude");
    assertThat(inventory.leftOut().get(new TableName("public", "chunk_1")).message())
        .contains("public.compressed_2");
  }

  @Test
  void anExtensionsTableIsMirroredIfItIsAskedForOrWasAlreadyAndIsNamedOtherwise() {
    Source source = follower.source();
    Follower.establish(source);
    follower.asOwner("create table jobs (id int primary key)", "create view v as select 1");
    follower.database.execute(
        "alter extension plpgsql add table jobs", "alter extension plpgsql add table t");

    DiscoveredTables inventory = source.discoverTables();

    assertThat(tables(inventory)).containsExactly("t");
    assertThat(inventory.findings())
        .map(Finding::message)
        .singleElement()
        .asString()
        .contains("extensions", "public.jobs");
    assertThat(tables(inspect("include: [public.j*]"))).containsExactly("jobs");
    DiscoveredTables named = inspect("include: [public.*, public.jobs, public.v]");
    assertThat(tables(named)).containsExactly("jobs", "t");
    assertThat(named.findings()).map(Finding::message).anyMatch(text -> text.endsWith("public.v."));
  }
}
