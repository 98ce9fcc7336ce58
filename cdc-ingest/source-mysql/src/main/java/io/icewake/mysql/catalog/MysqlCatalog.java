package io.icewake.mysql.catalog;

import static java.util.Objects.requireNonNull;

import io.icewake.config.Settings;
import io.icewake.jdbc.Queries;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.connection.MysqlErrors;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.MysqlPartitioning;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.source.CaptureOptions;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Describes the included tables of the URL's database. */
public final class MysqlCatalog {
  private static final int LISTING_ATTEMPTS = 3;
  private static final Duration LISTING_PAUSE = Duration.ofMillis(100);

  /** The estimates of rows are no part of the digest, and grow old. */
  private static final Duration LONGEST_KEPT = Duration.ofMinutes(5);

  private final Settings settings;
  private final String database;
  private final CapturedTables captured;
  private final Set<TableName> opened = ConcurrentHashMap.newKeySet();
  private volatile Set<TableName> lastListed = Set.of();

  private volatile @Nullable Survey kept;

  /** It has the grants if a table is mirrored only with one that the digest does not cover. */
  private record Survey(
      DiscoveredTables tables,
      List<List<String>> digest,
      @Nullable UserGrants grants,
      long startNanos) {}

  public MysqlCatalog(Settings settings, CapturedTables captured) {
    this.captured = captured;
    this.settings = settings;
    this.database = captured.database();
  }

  /**
   * All included tables. Labels may have a question mark in place of a character. While the {@link
   * CatalogDigest} stays the same, no table is described.
   *
   * @param asOf the end of the binlog before this call
   */
  public DiscoveredTables discover(Connection connection, String asOf) throws SQLException {
    List<List<String>> digest = CatalogDigest.read(connection, database);
    Survey last = kept;
    if (last != null
        && last.digest.equals(digest)
        && System.nanoTime() - last.startNanos < LONGEST_KEPT.toNanos()
        && (last.grants == null || last.grants.equals(UserGrants.read(connection, database)))) {
      DiscoveredTables same = last.tables;
      List<SourceTable> tables = same.tables().stream().map(table -> at(table, asOf)).toList();
      return new DiscoveredTables(tables, same.leftOut(), same.findings(), same.estimatedRows());
    }
    kept = null;
    return survey(connection, asOf, digest);
  }

  private DiscoveredTables survey(Connection connection, String asOf, List<List<String>> digest)
      throws SQLException {
    // Whether the digest covers all that is read, and nothing was too busy to be read.
    boolean lasting = true;
    UserGrants grants = UserGrants.read(connection, database);
    List<SourceTable> tables = new ArrayList<>();
    Map<TableName, Finding> leftOut = new LinkedHashMap<>();
    Map<TableName, Long> rows = new LinkedHashMap<>();
    List<Finding> findings = new ArrayList<>();
    ForeignKeyCatalog keys = new ForeignKeyCatalog(connection, captured);
    Set<String> children = keys.children(database);
    List<TableListing> listings = included(connection);
    for (TableListing listing : listings) {
      MysqlEligibility eligibility = eligibility(listing);
      Optional<Finding> refusal = eligibility.refusal(grants);
      ForeignKeyGraph graph = ForeignKeyGraph.none(asOf);
      if (refusal.isEmpty() && children.contains(listing.name().table())) {
        graph = keys.graph(listing.name(), asOf).orElse(null);
        refusal = graph == null ? keys.refusal(listing.name(), grants) : refusal;
        lasting &= graph != null && graph.parents().stream().allMatch(this::isInDatabase);
      }
      lasting &= listing.isComplete();
      if (refusal.isPresent()) {
        leftOut.put(listing.name(), refusal.get());
      } else {
        TableDefinition definition = withPartitions(connection, listing, eligibility.definition());
        lasting &= !MysqlPartitioning.UNKNOWN.equals(definition.partitioning());
        tables.add(table(listing.name(), definition, asOf, graph));
        findings.addAll(eligibility.warnings(definition));
        rows.put(listing.name(), listing.rows());
        if (listing.isInMemory() && !opened.contains(listing.name())) {
          open(connection, listing.name());
          lasting &= opened.contains(listing.name());
        }
      }
    }
    DiscoveredTables found = new DiscoveredTables(tables, leftOut, findings, rows);
    if (lasting && CatalogDigest.read(connection, database).equals(digest)) {
      boolean needsLocks = !listings.stream().allMatch(TableListing::isTransactional);
      kept = new Survey(found, digest, needsLocks ? grants : null, System.nanoTime());
    }
    return found;
  }

  private boolean isInDatabase(String id) {
    return captured.isOwnDatabase(captured.name(id).schema());
  }

  private static SourceTable at(SourceTable table, String asOf) {
    MysqlTableDetails details = MysqlTableDetails.of(table);
    ForeignKeyGraph keys = requireNonNull(details.ancestry()).at(asOf);
    return new SourceTable(
        table.name(),
        table.id(),
        table.shape(),
        MysqlTableDetails.known(details.definition(), asOf).with(keys));
  }

  /** The tables that can be mirrored, each with whether a consistent snapshot covers it. */
  public Map<TableName, Boolean> transactional(Connection connection) throws SQLException {
    UserGrants grants = UserGrants.read(connection, database);
    return included(connection).stream()
        .filter(listing -> eligibility(listing).refusal(grants).isEmpty())
        .collect(Collectors.toMap(TableListing::name, TableListing::isTransactional));
  }

  /** One table with its exact labels, if it is there and can be mirrored. */
  public Optional<TableDefinition> describe(Connection connection, TableName name)
      throws SQLException {
    for (TableListing listing : TableListing.read(connection, database, name.table())) {
      MysqlEligibility eligibility = eligibility(listing);
      if (listing.name().equals(name)
          && eligibility.refusal(new UserGrants("", true, true)).isEmpty()) {
        TableDefinition listed = eligibility.definition();
        List<ColumnDefinition> fields = new ArrayList<>();
        for (ColumnDefinition field : listed.fields()) {
          String charset = listing.columns().get(fields.size()).charset();
          fields.add(LabelResolver.resolve(connection, name, field, charset));
        }
        return Optional.of(withPartitions(connection, listing, listed.withFields(fields)));
      }
    }
    return Optional.empty();
  }

  /** The name of the table that has an id, in the case in which a schema poll gives it. */
  public TableName spelt(Connection connection, String id) throws SQLException {
    return TableListing.read(connection, database, captured.name(id).table()).stream()
        .map(TableListing::name)
        .filter(name -> captured.id(name).equals(id))
        .findFirst()
        .orElse(captured.name(id));
  }

  /** A table with the foreign keys that reach it, unless some table on the way cannot be read. */
  public Optional<SourceTable> describeWithKeys(Connection connection, TableName name, String asOf)
      throws SQLException {
    Optional<TableDefinition> definition = describe(connection, name);
    if (definition.isEmpty()) {
      return Optional.empty();
    }
    return new ForeignKeyCatalog(connection, captured)
        .graph(name, asOf)
        .map(keys -> table(name, definition.get(), asOf, keys));
  }

  /** The ids of the tables whose changes can cascade to included ones. */
  public Set<String> ancestors(Connection connection) throws SQLException {
    ForeignKeyCatalog keys = new ForeignKeyCatalog(connection, captured);
    Set<String> ids = new HashSet<>();
    for (String child : keys.children(database)) {
      // A schema poll finds those that cannot be read now, and a child that missed any is copied.
      if (settings.source().includes(database, child)) {
        keys.graph(new TableName(database, child), "").ifPresent(one -> ids.addAll(one.parents()));
      }
    }
    return ids;
  }

  /** MariaDB passes over a table that is being redefined at that very moment. */
  private List<TableListing> included(Connection connection) throws SQLException {
    for (int attempt = 1; ; attempt++) {
      List<TableListing> tables =
          TableListing.read(connection, database, null).stream()
              .filter(one -> settings.source().includes(one.name().schema(), one.name().table()))
              .toList();
      Set<TableName> whole = new HashSet<>();
      tables.stream().filter(TableListing::isComplete).forEach(one -> whole.add(one.name()));
      if (attempt == LISTING_ATTEMPTS
          || (whole.size() == tables.size() && whole.containsAll(lastListed))) {
        lastListed = whole;
        return tables;
      }
      LockSupport.parkNanos(LISTING_PAUSE.toNanos());
    }
  }

  /** MySQL logs that a restart has emptied a table only once something opens that table. */
  private void open(Connection connection, TableName table) throws SQLException {
    try {
      Queries.execute(connection, "SELECT 1 FROM " + MysqlSql.identifier(table) + " LIMIT 0");
      opened.add(table);
    } catch (SQLException e) {
      if (!MysqlErrors.isBusy(e)) {
        throw e;
      }
    }
  }

  /** The catalog's own view of partitions may cut a long list of values short. */
  private TableDefinition withPartitions(
      Connection connection, TableListing listing, TableDefinition table) throws SQLException {
    if (!listing.partitioned()) {
      return table;
    }
    try {
      String show = "SHOW CREATE TABLE " + MysqlSql.identifier(listing.name());
      String sql = Queries.one(connection, show, row -> row.getString(2));
      return table
          .withPartitioning(MysqlPartitioning.declared(sql, table, captured.server().isMariadb()))
          .withoutBoundsOf(CaptureOptions.of(settings, listing.name()).confidential());
    } catch (SQLException e) {
      if (MysqlErrors.isBusy(e) || MysqlErrors.isDenied(e)) {
        return table.withPartitioning(MysqlPartitioning.UNKNOWN);
      }
      throw e;
    }
  }

  private MysqlEligibility eligibility(TableListing listing) {
    return new MysqlEligibility(
        listing, CaptureOptions.of(settings, listing.name()).key(), captured.server().isMariadb());
  }

  private SourceTable table(
      TableName name, TableDefinition definition, String asOf, @Nullable ForeignKeyGraph keys) {
    return MysqlTableDetails.known(definition, asOf).with(keys).table(name, captured.id(name));
  }
}
