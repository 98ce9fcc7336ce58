package io.icewake.mysql.catalog;

import io.icewake.config.Settings;
import io.icewake.jdbc.Queries;
import io.icewake.mysql.connect.Connections;
import io.icewake.mysql.connect.Errors;
import io.icewake.mysql.connect.Sql;
import io.icewake.mysql.ddl.Definition;
import io.icewake.mysql.ddl.Field;
import io.icewake.mysql.log.ParentTables;
import io.icewake.source.Finding;
import io.icewake.source.Inventory;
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
public final class TableCatalog {
  private static final int LISTING_ATTEMPTS = 3;
  private static final Duration LISTING_PAUSE = Duration.ofMillis(100);

  private final Settings settings;
  private final Connections connections;
  private final String database;
  private final ParentTables parents;
  private final Set<TableName> opened = ConcurrentHashMap.newKeySet();
  private volatile Set<TableName> lastListed = Set.of();

  public TableCatalog(Settings settings, Connections connections, ParentTables parents) {
    this.parents = parents;
    this.settings = settings;
    this.connections = connections;
    this.database = settings.source().url().database();
  }

  /**
   * All included tables. Labels may have a question mark in place of a character.
   *
   * @param asOf the end of the log before this call
   */
  public Inventory survey(Connection connection, String asOf) throws SQLException {
    Grants grants = Grants.read(connection, database);
    List<SourceTable> tables = new ArrayList<>();
    Map<TableName, Finding> leftOut = new LinkedHashMap<>();
    Map<TableName, Long> rows = new LinkedHashMap<>();
    List<Finding> findings = new ArrayList<>();
    ForeignKeyCatalog keys = keys(connection);
    Set<String> children = keys.children(database);
    for (Listing listing : included(connection)) {
      Eligibility eligibility = eligibility(listing);
      Optional<Finding> refusal = eligibility.refusal(grants);
      Ancestry ancestry = Ancestry.none(asOf);
      if (refusal.isEmpty() && children.contains(listing.name().table())) {
        try {
          ancestry = keys.ancestry(listing.name(), asOf);
        } catch (ForeignKeyCatalog.Undescribed e) {
          ancestry = null;
          refusal = e.refusal(listing.name(), grants);
        }
      }
      if (refusal.isPresent()) {
        leftOut.put(listing.name(), refusal.get());
      } else {
        Definition definition = eligibility.definition();
        tables.add(
            Details.known(definition, asOf)
                .with(ancestry)
                .table(listing.name(), parents.id(listing.name())));
        findings.addAll(eligibility.warnings(definition));
        rows.put(listing.name(), listing.rows());
        if (listing.isInMemory() && !opened.contains(listing.name())) {
          open(connection, listing.name());
        }
      }
    }
    return new Inventory(tables, leftOut, findings, rows);
  }

  /** The tables that can be mirrored, each with whether a consistent snapshot covers it. */
  public Map<TableName, Boolean> transactional(Connection connection) throws SQLException {
    Grants grants = Grants.read(connection, database);
    return included(connection).stream()
        .filter(listing -> eligibility(listing).refusal(grants).isEmpty())
        .collect(Collectors.toMap(Listing::name, Listing::isTransactional));
  }

  /** One table with its exact labels, if it is there and can be mirrored. */
  public Optional<SourceTable> describe(Connection connection, TableName name, String asOf)
      throws SQLException {
    for (Listing listing : Listing.read(connection, database, name.table())) {
      Eligibility eligibility = eligibility(listing);
      if (listing.name().equals(name)
          && eligibility.refusal(new Grants("", true, true)).isEmpty()) {
        Definition listed = eligibility.definition();
        List<Field> fields = new ArrayList<>();
        for (Field field : listed.fields()) {
          String charset = listing.columns().get(fields.size()).charset();
          fields.add(Labels.resolve(connection, name, field, charset));
        }
        return Optional.of(table(name, listed.withFields(fields), asOf));
      }
    }
    return Optional.empty();
  }

  /** A table with the foreign keys that reach it, unless some table on the way cannot be read. */
  public Optional<SourceTable> withAncestry(Connection connection, SourceTable table)
      throws SQLException {
    try {
      return Optional.of(
          with(table, keys(connection).ancestry(table.name(), Details.of(table).asOf())));
    } catch (ForeignKeyCatalog.Undescribed e) {
      return Optional.empty();
    }
  }

  /** The ids of the tables whose changes can cascade to included ones. */
  public Set<String> ancestors(Connection connection) throws SQLException {
    ForeignKeyCatalog keys = keys(connection);
    Set<String> ids = new HashSet<>();
    for (String child : keys.children(database)) {
      try {
        if (settings.source().includes(database, child)) {
          ids.addAll(keys.ancestry(new TableName(database, child), "").parents());
        }
      } catch (ForeignKeyCatalog.Undescribed e) {
        // A survey finds them once it can, and the child is copied again if it has missed any.
      }
    }
    return ids;
  }

  private ForeignKeyCatalog keys(Connection connection) {
    return new ForeignKeyCatalog(connection, connections.server(), parents);
  }

  private static SourceTable with(SourceTable table, @Nullable Ancestry ancestry) {
    return Details.of(table).with(ancestry).table(table.name(), table.id());
  }

  /** MariaDB passes over a table that is being redefined at that very moment. */
  private List<Listing> included(Connection connection) throws SQLException {
    for (int attempt = 1; ; attempt++) {
      List<Listing> tables =
          Listing.read(connection, database, null).stream()
              .filter(one -> settings.source().includes(one.name().schema(), one.name().table()))
              .toList();
      Set<TableName> whole =
          tables.stream().filter(Listing::isWhole).map(Listing::name).collect(Collectors.toSet());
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
      Queries.execute(connection, "SELECT 1 FROM " + Sql.identifier(table) + " LIMIT 0");
      opened.add(table);
    } catch (SQLException e) {
      if (!Errors.isBlocked(e) && !Errors.isRedefined(e)) {
        throw e;
      }
    }
  }

  private Eligibility eligibility(Listing listing) {
    return new Eligibility(
        listing,
        settings.table(listing.name().schema(), listing.name().table()).key(),
        connections.server().isMariadb());
  }

  private SourceTable table(TableName name, Definition definition, String asOf) {
    return Details.known(definition, asOf).table(name, connections.server().fold(name.table()));
  }
}
