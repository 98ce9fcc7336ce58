package io.icewake.postgres.catalog;

import io.icewake.config.ColumnRule;
import io.icewake.config.Settings;
import io.icewake.config.TableSettings;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.connect.Sql;
import io.icewake.source.Finding;
import io.icewake.source.Inventory;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Describes the tables that the settings include. Any thread may use it, with its own connection.
 */
public final class TableCatalog {
  private final Settings settings;

  public TableCatalog(Settings settings) {
    this.settings = settings;
  }

  private record Entry(
      Family family, Description description, Eligibility eligibility, boolean publishable) {}

  private interface Reading<T> {
    T read() throws SQLException;
  }

  /** All included tables at one moment, in order of name. */
  public Survey survey(Connection connection) throws SQLException {
    return consistently(connection, () -> surveyInTransaction(connection));
  }

  private Survey surveyInTransaction(Connection connection) throws SQLException {
    Selection selection = Selection.read(connection, settings.source());
    List<Entry> entries =
        read(connection, selection.oids().stream().mapToLong(Long::longValue).toArray());
    List<SourceTable> tables = new ArrayList<>();
    List<Survey.Member> members = new ArrayList<>();
    List<Survey.Member> unreadable = new ArrayList<>();
    List<Survey.Member> mendable = new ArrayList<>();
    Map<TableName, Finding> leftOut = new LinkedHashMap<>();
    List<Finding> findings = new ArrayList<>(selection.findings());
    Map<TableName, Long> estimates = new LinkedHashMap<>();
    for (Entry entry : entries) {
      Family family = entry.family();
      Relation table = family.table();
      Optional<Finding> refusal = entry.description().refusal();
      if (refusal.isPresent()) {
        leftOut.put(table.name(), refusal.get());
        if (entry.publishable() && entry.eligibility().unfitness().isEmpty()) {
          unreadable.add(member(family));
        } else if (entry.publishable() && entry.eligibility().isMendable()) {
          mendable.add(member(family));
        }
        continue;
      }
      tables.add(entry.description().table());
      members.add(member(family));
      entry.eligibility().warning().ifPresent(findings::add);
      estimates.put(
          table.name(), family.leaves().stream().mapToLong(Relation::estimatedRows).sum());
    }
    return new Survey(
        new Inventory(tables, leftOut, findings, estimates),
        members,
        unreadable,
        mendable,
        new ChildTables(connection, settings.source()));
  }

  /** The table with this OID, even if it cannot be mirrored; empty if it was dropped. */
  public Optional<SourceTable> describe(Connection connection, long oid) throws SQLException {
    return consistently(connection, () -> one(connection, oid)).map(Description::table);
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
    return Queries.one(connection, query, row -> row.getBoolean(1), partition, xid);
  }

  /** The table of this name, in the connection's transaction if it has one. */
  public Optional<Description> describe(Connection connection, TableName name) throws SQLException {
    return consistently(
        connection,
        () -> {
          Optional<Long> oid = new CatalogRows(connection).find(name);
          return oid.isPresent() ? one(connection, oid.get()) : Optional.empty();
        });
  }

  private static Survey.Member member(Family family) {
    Relation table = family.table();

    return new Survey.Member(table.name(), table.oid(), table.isPartitioned());
  }

  private Optional<Description> one(Connection connection, long oid) throws SQLException {
    return read(connection, new long[] {oid}).stream().findFirst().map(Entry::description);
  }

  private List<Entry> read(Connection connection, long[] oids) throws SQLException {
    CatalogRows rows = new CatalogRows(connection);
    List<Family> families = rows.families(oids, settings.source().publication());
    TypeCatalog types =
        TypeCatalog.read(
            connection, families.stream().flatMap(family -> typeOids(family).stream()).toList());
    int version = Sql.version(connection);
    String user = connection.getMetaData().getUserName();
    // Releases before 14.6 look at the identity of the table that an update names, too.
    boolean rootNeedsIdentity =
        version == 14 && connection.getMetaData().getDatabaseMinorVersion() < 6;
    List<Entry> entries = new ArrayList<>();
    for (Family family : families) {
      TableName name = family.table().name();
      TableSettings rules = settings.table(name.schema(), name.table());
      KeyChoice key =
          new KeyChoice(
              family,
              rules.key(),
              column -> rules.rule(column) == ColumnRule.DROP,
              rootNeedsIdentity);
      Eligibility eligibility = new Eligibility(family, key, version, user);
      Optional<Finding> unreadable = Unreadable.refusal(family, rows, types);
      Description description =
          description(family, key, unreadable.or(eligibility::refusal), types);
      entries.add(new Entry(family, description, eligibility, unreadable.isEmpty()));
    }
    entries.sort(Comparator.comparing(entry -> entry.family().table().name().toString()));
    return entries;
  }

  private static Description description(
      Family family, KeyChoice key, Optional<Finding> refusal, TypeCatalog types) {
    Relation table = family.table();
    List<String> filled =
        family.leaves().stream().flatMap(leaf -> leaf.filled().stream()).distinct().toList();
    Optional<Relation.Index> keyIndex =
        key.index().filter(index -> !table.identityIndex().equals(Optional.of(index)));
    Definition definition =
        new Definition(
            columns(family, key.columns(), types),
            family.unsent().stream().map(Relation.Field::number).toList(),
            family.numbers(filled).stream().sorted().toList(),
            keyIndex.map(Relation.Index::oid).orElse(0L),
            table.file(),
            table.toast(),
            family.membership(),
            family.partitions().stream().map(TableCatalog::partition).toList(),
            types.parts(typeOids(family)),
            types.labels(typeOids(family)),
            types.refined(family.sent()),
            key.origin());
    return new Description(
        Details.of(definition).table(table.name(), Long.toString(table.oid())),
        definition,
        refusal,
        table.isPartitioned(),
        family.leaves().stream()
            .map(
                leaf ->
                    new Description.Leaf(
                        leaf.oid(), leaf.name(), leaf.readable() && !leaf.filtered()))
            .toList());
  }

  private static Columns columns(Family family, List<String> key, TypeCatalog types) {
    List<Attribute> attributes = new ArrayList<>();
    for (Relation.Field field : family.sent()) {
      attributes.add(
          new Attribute(
              field.number(),
              field.name(),
              field.typeOid(),
              field.modifier(),
              types.base(field.typeOid()),
              types.columnType(field.typeOid(), field.modifier()),
              field.version()));
    }
    Relation table = family.table();
    List<String> identity = table.identityIndex().map(Relation.Index::columns).orElse(List.of());
    return new Columns(
        attributes,
        family.fields().size(),
        new Columns.Identity(
            table.identity(), family.numbers(identity).stream().distinct().sorted().toList()),
        family.numbers(key).stream().distinct().toList());
  }

  /** A relation's file has its OID for a number until it is first rewritten or truncated. */
  private static Definition.Partition partition(Relation relation) {
    boolean firstFile = relation.isPartitioned() || relation.file() == relation.oid();
    return new Definition.Partition(
        relation.oid(), relation.file(), relation.link(), relation.born() && firstFile);
  }

  private static List<Long> typeOids(Family family) {
    return family.sent().stream().map(Relation.Field::typeOid).distinct().toList();
  }

  private static <T> T consistently(Connection connection, Reading<T> reading) throws SQLException {
    if (!connection.getAutoCommit()) {
      return reading.read();
    }
    Queries.execute(connection, "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY");
    try {
      return reading.read();
    } finally {
      if (!connection.isClosed()) {
        Queries.execute(connection, "ROLLBACK");
      }
    }
  }
}
