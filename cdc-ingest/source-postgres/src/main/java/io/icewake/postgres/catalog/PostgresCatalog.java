package io.icewake.postgres.catalog;

import static java.util.Objects.requireNonNullElse;

import io.icewake.config.Settings;
import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.postgres.catalog.DescribedTable.Leaf;
import io.icewake.postgres.connection.PgSql;
import io.icewake.source.CaptureOptions;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Describes the tables that the settings include, and keeps that description for as long as the
 * {@link CatalogVersion} stays the same. Any thread may use it, on its own connection.
 */
public final class PostgresCatalog {
  /** The estimates of rows are no part of the version, and grow old. */
  private static final Duration LONGEST_KEPT = Duration.ofMinutes(5);

  private final Settings settings;
  private volatile @Nullable Survey kept;

  /** The tables, with the latest version that was found to be theirs. */
  private record Survey(IncludedTables tables, CatalogVersion version, long startNanos) {}

  private record Entry(
      PartitionTree tree,
      DescribedTable description,
      TableEligibility eligibility,
      boolean publishable) {}

  public PostgresCatalog(Settings settings) {
    this.settings = settings;
  }

  /** All included tables at one moment, in order of name. */
  public IncludedTables describeIncluded(Connection connection) throws SQLException {
    CatalogVersion version = CatalogVersion.read(connection);
    Optional<IncludedTables> same = confirm(connection, version);
    if (same.isPresent()) {
      return same.get();
    }
    if (!connection.getAutoCommit()) {
      return describeIncludedInTransaction(connection);
    }
    return consistently(
        connection,
        with -> {
          IncludedTables tables = describeIncludedInTransaction(with);
          // Privileges are not read as of the transaction's snapshot, so they must have stood
          // still.
          boolean steady = CatalogVersion.read(with).digest().equals(version.digest());
          kept =
              steady && !tables.children().mayBeElsewhere()
                  ? new Survey(tables, version, System.nanoTime())
                  : null;
          return tables;
        });
  }

  /** What {@link #describeIncluded} gave last, if one query shows that it still holds. */
  public Optional<IncludedTables> unchanged(Connection connection) throws SQLException {
    return kept == null ? Optional.empty() : confirm(connection, CatalogVersion.read(connection));
  }

  /** A table as it was at some time after a transaction, if that is known without a query. */
  public Optional<SourceTable> describedAfter(TableName name, long xid) {
    return Optional.ofNullable(kept)
        .filter(survey -> survey.version.sees(xid))
        .map(survey -> survey.tables.described().get(name))
        .map(DescribedTable::table);
  }

  /**
   * Whether a table that the connection's transaction has described and locked is certain to be the
   * same at present, as far as its rows in that transaction's snapshot go.
   */
  public boolean isUntouched(Connection connection, DescribedTable table) throws SQLException {
    return table.refusal().isEmpty()
        && !table.partitioned()
        && new CatalogQueries(connection).isUntouched(table, settings.source().publication());
  }

  private Optional<IncludedTables> confirm(Connection connection, CatalogVersion version)
      throws SQLException {
    Survey last = kept;
    if (last == null
        || !last.version.digest().equals(version.digest())
        || System.nanoTime() - last.startNanos > LONGEST_KEPT.toNanos()) {
      return Optional.empty();
    }
    if (connection.getAutoCommit()) {
      kept = new Survey(last.tables, version, last.startNanos);
    }
    return Optional.of(last.tables);
  }

  private IncludedTables describeIncludedInTransaction(Connection connection) throws SQLException {
    TableSelection selection = TableSelection.read(connection, settings.source());
    List<SourceTable> tables = new ArrayList<>();
    List<PgClass> members = new ArrayList<>();
    List<PgClass> unreadable = new ArrayList<>();
    List<PgClass> fixable = new ArrayList<>();
    Map<TableName, Finding> leftOut = new LinkedHashMap<>();
    List<Finding> findings = new ArrayList<>(selection.findings());
    Map<TableName, Long> estimates = new LinkedHashMap<>();
    Map<TableName, DescribedTable> described = new HashMap<>();
    for (Entry entry : read(connection, selection.oids(), null)) {
      PartitionTree tree = entry.tree();
      PgClass table = tree.table();
      described.put(table.name(), entry.description());
      Optional<Finding> refusal = entry.description().refusal();
      if (refusal.isPresent()) {
        leftOut.put(table.name(), refusal.get());
        if (entry.publishable() && entry.eligibility().isSound()) {
          unreadable.add(table);
        } else if (entry.publishable() && entry.eligibility().isFixable()) {
          fixable.add(table);
        }
        continue;
      }
      tables.add(entry.description().table());
      members.add(table);
      entry.eligibility().warning().ifPresent(findings::add);
      estimates.put(table.name(), tree.leaves().stream().mapToLong(PgClass::estimatedRows).sum());
    }
    return new IncludedTables(
        new DiscoveredTables(tables, leftOut, findings, estimates),
        members,
        unreadable,
        fixable,
        new ChildTables(connection, settings.source()),
        described);
  }

  /** The table with this OID, even if it cannot be mirrored; empty if it was dropped. */
  public Optional<SourceTable> describe(Connection connection, long oid) throws SQLException {
    return describe(connection, oid, null);
  }

  /** The same by the settings for some name, if one is given, and not those for its present one. */
  public Optional<SourceTable> describe(
      Connection connection, long oid, @Nullable TableName settingsOf) throws SQLException {
    return consistently(connection, with -> one(with, oid, settingsOf)).map(DescribedTable::table);
  }

  /** The transactions that attached a partition and each one above it, from the bottom up. */
  public static List<Long> links(Connection connection, long partition) throws SQLException {
    String query =
        """
        WITH RECURSIVE path(oid, link, depth) AS (
          SELECT ?::int8::oid, 0::int8, 0
          UNION ALL
          SELECT i.inhparent, i.xmin::text::int8, p.depth + 1
          FROM path p JOIN pg_inherits i ON i.inhrelid = p.oid)
        SELECT link FROM path WHERE depth > 0 ORDER BY depth
        """;
    return Queries.list(connection, query, row -> row.getLong(1), partition);
  }

  /** Those of some transactions in the WAL that a new query would not see yet. */
  public List<Long> invisible(Connection connection, List<Long> xids) throws SQLException {
    Survey last = kept;
    if (last != null && xids.stream().allMatch(last.version::sees)) {
      return List.of();
    }
    CatalogVersion now = CatalogVersion.withoutDigest(connection);
    return xids.stream().filter(xid -> !now.sees(xid)).toList();
  }

  /** The greatest column number that the table has given out; 0 if it was dropped. */
  public static int highestColumn(Connection connection, long oid) throws SQLException {
    String query = "SELECT max(relnatts) FROM pg_class WHERE oid = ?::int8::oid";
    return Queries.one(connection, query, row -> row.getInt(1), oid);
  }

  /**
   * Whether a partition was created by this transaction or after it began to write. A
   * subtransaction's id is one of those, and nothing says whose it was.
   */
  public static boolean isCreatedSince(Connection connection, long partition, long xid)
      throws SQLException {
    String query =
        "SELECT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = ?::int8::oid"
            + " AND age(xmin) BETWEEN 0 AND age(?::text::xid))";
    return Queries.isTrue(connection, query, partition, xid);
  }

  /** The table of this name, in the connection's transaction if it has one. */
  public Optional<DescribedTable> describe(Connection connection, TableName name)
      throws SQLException {
    return consistently(
        connection,
        with -> {
          Optional<Long> oid = new CatalogQueries(with).find(name);
          return oid.isPresent() ? one(with, oid.get(), null) : Optional.empty();
        });
  }

  private Optional<DescribedTable> one(
      Connection connection, long oid, @Nullable TableName settingsOf) throws SQLException {
    return read(connection, List.of(oid), settingsOf).stream().findFirst().map(Entry::description);
  }

  private List<Entry> read(Connection connection, List<Long> tables, @Nullable TableName settingsOf)
      throws SQLException {
    long[] oids = tables.stream().mapToLong(Long::longValue).toArray();
    CatalogQueries queries = new CatalogQueries(connection);
    List<PartitionTree> trees = queries.partitionTrees(oids, settings.source().publication());
    TypeCatalog types =
        TypeCatalog.read(
            connection, trees.stream().flatMap(tree -> typeOids(tree).stream()).toList());
    PartitionCatalog bounds = PartitionCatalog.read(connection, trees);
    int version = PgSql.version(connection);
    String user = connection.getMetaData().getUserName();
    // Releases before 14.6 look at the identity of the table that an update names, too.
    boolean rootNeedsIdentity =
        version == 14 && connection.getMetaData().getDatabaseMinorVersion() < 6;
    List<Entry> entries = new ArrayList<>();
    for (PartitionTree tree : trees) {
      CaptureOptions options =
          CaptureOptions.of(settings, requireNonNullElse(settingsOf, tree.table().name()));
      KeyChoice key = new KeyChoice(tree, options, rootNeedsIdentity);
      TableEligibility eligibility = new TableEligibility(tree, key, version, user);
      Optional<Finding> undecodable = eligibility.undecodable(queries, types);
      DescribedTable description =
          description(
              tree,
              definition(tree, key, types, bounds, options),
              undecodable.or(eligibility::refusal));
      entries.add(new Entry(tree, description, eligibility, undecodable.isEmpty()));
    }
    entries.sort(Comparator.comparing(entry -> entry.tree().table().name().toString()));
    return entries;
  }

  private static RelationDefinition definition(
      PartitionTree tree,
      KeyChoice key,
      TypeCatalog types,
      PartitionCatalog bounds,
      CaptureOptions options) {
    PgClass table = tree.table();
    List<String> filled =
        tree.leaves().stream().flatMap(leaf -> leaf.filled().stream()).distinct().toList();
    Optional<PgClass.Index> keyIndex =
        key.index().filter(index -> !table.identityIndex().equals(Optional.of(index)));
    RelationColumns columns = columns(tree, key.columns(), types);
    return new RelationDefinition(
        columns,
        tree.unsent().stream().map(PgClass.Column::number).toList(),
        tree.numbers(filled).stream().sorted().toList(),
        keyIndex.map(PgClass.Index::oid).orElse(0L),
        keyIndex.map(PgClass.Index::constraint).orElse(0L),
        table.file(),
        table.toast(),
        table.toast() == 0 && !table.isPartitioned() ? tree.defaults() : Map.of(),
        tree.membership(),
        bounds.partitions(tree, columns, options.confidential()),
        types.parts(typeOids(tree)),
        types.labels(typeOids(tree)),
        types.refined(tree.sent()),
        key.origin());
  }

  private static DescribedTable description(
      PartitionTree tree, RelationDefinition definition, Optional<Finding> refusal) {
    PgClass table = tree.table();
    List<Leaf> leaves =
        tree.leaves().stream()
            .map(one -> new Leaf(one.oid(), one.name(), one.readable() && !one.rowSecurity()))
            .toList();
    SourceTable described =
        PostgresDetails.of(definition).table(table.name(), Long.toString(table.oid()));
    return new DescribedTable(described, refusal, table.isPartitioned(), leaves);
  }

  private static RelationColumns columns(PartitionTree tree, List<String> key, TypeCatalog types) {
    List<PgAttribute> attributes = new ArrayList<>();
    for (PgClass.Column field : tree.sent()) {
      attributes.add(
          new PgAttribute(
              field.number(),
              field.name(),
              field.typeOid(),
              field.modifier(),
              types.base(field.typeOid()),
              types.columnType(field.typeOid(), field.modifier()),
              field.version()));
    }
    PgClass table = tree.table();
    List<String> identity = table.identityIndex().map(PgClass.Index::columns).orElse(List.of());
    return new RelationColumns(
        attributes,
        tree.columns().size(),
        new RelationColumns.ReplicaIdentity(
            table.identity(), tree.numbers(identity).stream().distinct().sorted().toList()),
        tree.numbers(key).stream().distinct().toList());
  }

  private static List<Long> typeOids(PartitionTree tree) {
    return tree.sent().stream().map(PgClass.Column::typeOid).distinct().toList();
  }

  static <T> T consistently(Connection connection, SharedConnection.Work<T> reading)
      throws SQLException {
    if (!connection.getAutoCommit()) {
      return reading.with(connection);
    }
    Queries.execute(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY");
    try {
      return reading.with(connection);
    } finally {
      if (!connection.isClosed()) {
        Queries.execute(connection, "ROLLBACK");
      }
    }
  }
}
