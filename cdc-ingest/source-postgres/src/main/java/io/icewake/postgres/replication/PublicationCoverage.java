package io.icewake.postgres.replication;

import static io.icewake.failure.StandardErrorCode.SOURCE_PRIVILEGE_MISSING;
import static io.icewake.postgres.connection.PostgresErrorCode.POSTGRES_IS_STANDBY;
import static io.icewake.postgres.connection.PostgresErrorCode.PUBLICATION_INCOMPLETE;
import static io.icewake.postgres.connection.PostgresErrorCode.TABLE_NOT_PUBLISHED;

import io.icewake.config.SourceSettings;
import io.icewake.jdbc.Queries;
import io.icewake.postgres.catalog.ChildTables;
import io.icewake.postgres.catalog.IncludedTables;
import io.icewake.postgres.catalog.PgClass;
import io.icewake.postgres.connection.PgSql;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Which tables a publication carries whole, and what an administrator can do about the rest. */
final class PublicationCoverage {
  private static final String OWNED =
      "SELECT oid FROM pg_class WHERE relkind IN ('r', 'p') AND pg_has_role(relowner, 'USAGE')";
  private static final String CREATE_FOR_USER =
      "IF NOT EXISTS (SELECT FROM pg_catalog.pg_publication WHERE pubname = %s)"
          + " THEN %s; ALTER PUBLICATION %s OWNER TO %s; END IF";

  /** A statement that waits for a table's lock holds up every later query of that table. */
  private static final String LOCK_TIMEOUT = "SET lock_timeout = '1s'";

  private final SourceSettings source;
  private final boolean exists;
  private final Publication publication;
  private final PgRole role;
  private final Set<Long> owned;
  private final int version;
  private final boolean losesAddedTables;
  private final boolean standby;

  PublicationCoverage(
      Connection connection, SourceSettings source, Optional<Publication> publication)
      throws SQLException {
    this.source = source;
    this.exists = publication.isPresent();
    this.publication = publication.orElse(Publication.PLANNED);
    this.role = PgRole.of(connection);
    this.owned = Set.copyOf(Queries.list(connection, OWNED, row -> row.getLong(1)));
    this.version = PgSql.version(connection);
    this.losesAddedTables = PostgresServerChecks.losesAddedTables(connection);
    this.standby = PgSql.isStandby(connection);
  }

  private String alterSql(String verb, TableName table) {
    return "ALTER PUBLICATION %s %s TABLE ONLY %s"
        .formatted(PgSql.identifier(source.publication()), verb, PgSql.identifier(table));
  }

  static Finding incomplete(SourceSettings source) {
    return Finding.error(
            PUBLICATION_INCOMPLETE,
            "The publication %s leaves out inserts, updates, deletes or truncates."
                .formatted(source.publication()),
            "Make it publish all four, and run `icewake resync --all` if it was in use.")
        .withSql(List.of(setSql(source, "publish = 'insert, update, delete, truncate'")));
  }

  /** In order, the statements for each table that is to be withdrawn or added. */
  Map<TableName, List<String>> changes(IncludedTables included) {
    Map<TableName, List<String>> changes = new LinkedHashMap<>();
    if (standby) {
      return changes;
    }
    // Withdrawals go first: the updates of a table that lost its key fail until then.
    publication.listed().forEach(table -> changes.put(table, List.of(alterSql("DROP", table))));
    for (PgClass member : included.members()) {
      if (publication.listed().contains(member.name())) {
        changes.remove(member.name());
      } else if (canAdd(member)) {
        changes.put(member.name(), publishSql(member));
      }
    }
    return changes;
  }

  private boolean canAdd(PgClass member) {
    return !standby && publication.managed() && owned.contains(member.oid());
  }

  /** Statements that publish a table, to be run in one transaction. */
  private List<String> publishSql(PgClass member) {
    String add = alterSql("ADD", member.name());
    String table = (member.isPartitioned() ? "" : "ONLY ") + PgSql.identifier(member.name());
    return losesAddedTables ? List.of("LOCK TABLE " + table + " IN SHARE MODE", add) : List.of(add);
  }

  /** Counts a table that icewake can add as carried. */
  DiscoveredTables expected(IncludedTables included) {
    Map<TableName, Finding> faults = new LinkedHashMap<>();
    for (PgClass member : included.members()) {
      fault(member).ifPresent(finding -> faults.put(member.name(), finding));
    }
    return without(included, faults, List.of(summary()));
  }

  /** Counts only what is carried now; {@code failures} says why a table's change failed. */
  DiscoveredTables actual(IncludedTables included, Map<TableName, String> failures) {
    Map<TableName, Finding> faults = new LinkedHashMap<>();
    Map<TableName, String> others = new HashMap<>(failures);
    for (PgClass member : included.members()) {
      TableName table = member.name();
      String reason = Optional.ofNullable(others.remove(table)).orElse("it has only just appeared");
      Optional<Finding> fault = fault(member);
      if (fault.isPresent()) {
        faults.put(table, fault.get());
      } else if (!publication.carried().contains(table)) {
        faults.put(table, pending(table, "is not yet in", reason));
      }
    }
    others.keySet().retainAll(publication.listed());
    List<Finding> findings = new ArrayList<>();
    others.forEach((table, reason) -> findings.add(pending(table, "is not yet out of", reason)));
    return without(included, faults, findings);
  }

  /** Whether the publication is there and complete, or can be made. */
  Finding summary() {
    String name = "The publication " + source.publication();
    if (!exists && standby) {
      return Finding.error(
              POSTGRES_IS_STANDBY,
              name + " does not exist, and a standby cannot create it.",
              "Run what `icewake check --sql` prints on the primary.")
          .withSql(createSql());
    }
    if (!exists && !role.createsPublications()) {
      return Finding.error(
              SOURCE_PRIVILEGE_MISSING,
              name + " does not exist, and " + role.name() + " may not create it.",
              "Grant CREATE on the database, or name an existing one in source.publication.")
          .withSql(List.of(role.grantCreateSql()));
    }
    if (!publication.complete()) {
      return incomplete(source);
    }
    String state =
        !exists
            ? " can be created."
            : publication.managed() ? " is icewake's own." : " exists and is used as it is.";
    return Finding.ok(name + state);
  }

  private Optional<Finding> fault(PgClass member) {
    TableName table = member.name();
    String named = "the publication " + source.publication();
    if (publication.filtered().contains(table)) {
      return leftOut(
          table,
          named + " has a row filter or a column list for it",
          "Publish the whole table, or use another publication.",
          List.of(alterSql("DROP", table), asOne(publishSql(member))));
    }
    if (member.isPartitioned() && !publication.viaRoot()) {
      return leftOut(
          table,
          named + " sends its changes under its partitions' names",
          "Turn on publish_via_partition_root, or use another publication.",
          viaRootSql(member));
    }
    if (publication.carried().contains(table) || canAdd(member)) {
      return Optional.empty();
    }
    String fix =
        "Have its owner or an administrator run%s: %s;"
            .formatted(standby ? " on the primary" : "", asOne(publishSql(member)));
    if (standby || !publication.managed()) {
      return leftOut(table, named + " does not have it", fix, addSql(member));
    }
    String reason = "only its owner can add it to " + named + ", and " + role.name() + " is not";
    fix +=
        " icewake adds tables itself once %s is a member of the role that owns them."
            .formatted(role.name());
    return leftOut(table, reason, fix, addSql(member));
  }

  private List<String> viaRootSql(PgClass member) {
    // Whether the table is in the publication shows only once the option is on.
    String addIfMissing =
        ("IF NOT EXISTS (SELECT FROM pg_catalog.pg_publication_tables WHERE pubname = %s"
                + " AND schemaname = %s AND tablename = %s) THEN %s; END IF")
            .formatted(
                PgSql.literal(source.publication()),
                PgSql.literal(member.name().schema()),
                PgSql.literal(member.name().table()),
                String.join("; ", publishSql(member)));
    return List.of(
        setSql(source, "publish_via_partition_root = true"), PgSql.doBlock(List.of(addIfMissing)));
  }

  /** Complete in itself, and harmless beside the same statements for other tables. */
  private List<String> addSql(PgClass member) {
    List<String> sql = createSql();
    sql.add(asOne(publishSql(member)));
    return sql;
  }

  private List<String> createSql() {
    List<String> sql = new ArrayList<>();
    if (!exists) {
      if (!role.createsPublications()) {
        sql.add(role.grantCreateSql());
      }
      String create =
          CREATE_FOR_USER.formatted(
              PgSql.literal(source.publication()),
              Publication.createSql(source, version),
              PgSql.identifier(source.publication()),
              PgSql.identifier(role.name()));
      sql.add(PgSql.doBlock(List.of(create)));
    }
    return sql;
  }

  private static String asOne(List<String> statements) {
    return statements.size() == 1 ? statements.get(0) : PgSql.doBlock(statements);
  }

  private static String setSql(SourceSettings source, String option) {
    return "ALTER PUBLICATION %s SET (%s)"
        .formatted(PgSql.identifier(source.publication()), option);
  }

  private Finding pending(TableName table, String state, String reason) {
    return Finding.pending(
        table,
        "%s %s the publication %s: %s.".formatted(table, state, source.publication(), reason));
  }

  private static Optional<Finding> leftOut(
      TableName table, String reason, String fix, List<String> sql) {
    return Optional.of(Finding.leftOut(TABLE_NOT_PUBLISHED, table, reason, fix).withSql(sql));
  }

  /** So that one run of the administrator's script fixes both faults. */
  private static Finding both(Finding first, Finding second) {
    List<String> sql = new ArrayList<>(first.sql());
    sql.addAll(second.sql());
    String fix = "%s %s `icewake check --sql` prints it all.".formatted(first.fix(), second.fix());
    return first.withFix(fix).withSql(sql);
  }

  /** Publishes in the statement that fixes the table, since its updates would fail until then. */
  private static Finding atOnce(Finding refusal, Finding unpublished) {
    List<String> sql = new ArrayList<>(unpublished.sql());
    List<String> together = new ArrayList<>(refusal.sql());
    together.add(sql.remove(sql.size() - 1));
    sql.add(asOne(together));
    String fix = refusal.fix() + " It must then be published too, as `icewake check --sql` shows.";
    return refusal.withFix(fix).withSql(sql);
  }

  private static Finding withLockTimeout(Finding finding) {
    if (finding.sql().isEmpty()) {
      return finding;
    }
    List<String> sql = new ArrayList<>(List.of(LOCK_TIMEOUT));
    sql.addAll(finding.sql());
    return finding.withSql(sql);
  }

  /** They stay published, so that one run of the script can fix a parent and its children. */
  private static Map<TableName, Finding> incompleteParents(
      IncludedTables included, Map<TableName, Finding> leftOut) {
    Set<TableName> mirrored = new HashSet<>();
    for (PgClass member : included.members()) {
      Finding fault = leftOut.get(member.name());
      if (fault == null || fault.isPending()) {
        mirrored.add(member.name());
      }
    }
    Map<TableName, Finding> parents = new LinkedHashMap<>();
    ChildTables children = included.children();
    for (PgClass member : included.members()) {
      if (mirrored.contains(member.name())) {
        children
            .fault(member, mirrored::contains, leftOut::containsKey)
            .ifPresent(finding -> parents.put(member.name(), finding));
      }
    }
    return parents;
  }

  private DiscoveredTables without(
      IncludedTables included, Map<TableName, Finding> faults, List<Finding> more) {
    DiscoveredTables all = included.discovered();
    Map<TableName, Finding> leftOut = new LinkedHashMap<>(all.leftOut());
    for (PgClass member : included.unreadable()) {
      fault(member)
          .ifPresent(fault -> leftOut.merge(member.name(), fault, PublicationCoverage::both));
    }
    for (PgClass member : included.fixable()) {
      fault(member)
          .ifPresent(fault -> leftOut.merge(member.name(), fault, PublicationCoverage::atOnce));
    }
    leftOut.putAll(faults);
    leftOut.putAll(incompleteParents(included, leftOut));
    leftOut.replaceAll((table, finding) -> withLockTimeout(finding));
    Set<TableName> fit = new HashSet<>(faults.keySet());
    included.unreadable().forEach(member -> fit.add(member.name()));
    leftOut.replaceAll(
        (table, fault) ->
            fit.contains(table) && !fault.isPending() ? fault.awaitingAccess() : fault);

    Map<TableName, Long> estimatedRows = new LinkedHashMap<>(all.estimatedRows());
    estimatedRows.keySet().removeAll(leftOut.keySet());
    List<SourceTable> tables =
        all.tables().stream().filter(table -> !leftOut.containsKey(table.name())).toList();
    List<Finding> findings = new ArrayList<>(more);
    findings.addAll(all.findings());
    return new DiscoveredTables(tables, leftOut, findings, estimatedRows);
  }
}
