package io.icewake.postgres.catalog;

import static io.icewake.failure.StandardErrorCode.SOURCE_MISCONFIGURED;
import static io.icewake.failure.StandardErrorCode.SOURCE_PRIVILEGE_MISSING;
import static io.icewake.failure.StandardErrorCode.TABLE_UNSUPPORTED;
import static io.icewake.postgres.connection.PostgresErrorCode.GENERATED_COLUMNS_OMITTED;
import static io.icewake.postgres.connection.PostgresErrorCode.REPLICA_IDENTITY_UNUSABLE;

import io.icewake.failure.ErrorCode;
import io.icewake.postgres.connection.PgSql;
import io.icewake.source.Finding;
import io.icewake.source.KeyCheck;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Says why a table cannot be mirrored if it cannot, and what would fix that.
 *
 * @param version the server's major version
 */
record TableEligibility(PartitionTree tree, KeyChoice key, int version, String user) {
  private static final String FULL = "REPLICA IDENTITY FULL";

  /** The first fault. If statements can fix every fault, it has them all. */
  Optional<Finding> refusal() {
    List<Finding> faults = faults();
    if (faults.size() < 2 || !isFixable()) {
      return faults.stream().findFirst();
    }
    return Optional.of(
        faults
            .get(0)
            .withFix(faults.stream().map(Finding::fix).collect(Collectors.joining(" ")))
            .withSql(faults.stream().flatMap(fault -> fault.sql().stream()).distinct().toList()));
  }

  /** Refuses a table whose names or values icewake could only guess at. */
  Optional<Finding> undecodable(CatalogQueries catalog, TypeCatalog types) {
    if (catalog.hasUnusableName(tree.table().oid())) {
      return leftOut(
          TABLE_UNSUPPORTED,
          "its name, or that of its schema, a column or a partition, has a character with no Unicode form",
          "Rename it.");
    }
    List<PgClass.Column> money = tree.sent().stream().filter(types::lacksMoneyScale).toList();
    if (money.isEmpty()) {
      return Optional.empty();
    }
    return leftOut(
        SOURCE_MISCONFIGURED,
        "the scale of the money in column %s is unknown, since the lc_monetary of icewake's role or connection hides the server's"
            .formatted(money.get(0).name()),
        "Reset that setting, or set lc_monetary with ALTER DATABASE.");
  }

  /** Whether the table can be mirrored once the statements of its refusal have run. */
  boolean isFixable() {
    // On 18, an identity of whole rows would take in the generated columns that are not sent.
    return faults().stream().noneMatch(fault -> fault.sql().isEmpty())
        && (version < 18 || tree.unsent().isEmpty() || isSound());
  }

  /** Whether grants would lift every fault that it has. */
  boolean isSound() {
    return structuralFaults().allMatch(Optional::isEmpty);
  }

  private List<Finding> faults() {
    return Stream.concat(structuralFaults(), Stream.of(grants(), rowSecurity()))
        .flatMap(Optional::stream)
        .toList();
  }

  private Stream<Optional<Finding>> structuralFaults() {
    return Stream.of(storage(), keySetting().or(this::identity), generatedIdentity(), columns());
  }

  /** Names the generated columns that the mirror lacks. */
  Optional<Finding> warning() {
    if (tree.unsent().isEmpty()) {
      return Optional.empty();
    }
    String cause =
        "%s is mirrored without these generated columns, which the log does not carry: %s."
            .formatted(tree.table().name(), names(tree.unsent()));
    String fix =
        "Compute them when reading. PostgreSQL 18 sends stored ones if the publication has"
            + " publish_generated_columns = stored.";
    return Optional.of(
        Finding.warning(GENERATED_COLUMNS_OMITTED, cause, fix).on(tree.table().name()));
  }

  private Optional<Finding> storage() {
    List<PgClass> foreign = tree.leaves().stream().filter(PgClass::isForeign).toList();
    if (!foreign.isEmpty()) {
      return leftOut(
          TABLE_UNSUPPORTED,
          "the log has no changes of its foreign partition " + foreign.get(0).name(),
          "Detach that partition, or exclude the table.");
    }
    List<PgClass> unlogged = tree.leaves().stream().filter(PgClass::unlogged).toList();
    if (!unlogged.isEmpty()) {
      return leftOut(
          TABLE_UNSUPPORTED,
          subject(unlogged) + " is unlogged",
          "Make it logged, or exclude the table.",
          unlogged.stream().map(one -> alter(one, "SET LOGGED")).toArray(String[]::new));
    }
    return Optional.empty();
  }

  private Optional<Finding> grants() {
    String role = PgSql.identifier(user);
    if (!tree.table().readable()) {
      return leftOut(
          SOURCE_PRIVILEGE_MISSING,
          "the user " + user + " may not read it",
          "Grant SELECT on it and USAGE on its schema, or exclude it.",
          "GRANT USAGE ON SCHEMA %s TO %s"
              .formatted(PgSql.identifier(tree.table().name().schema()), role),
          "GRANT SELECT ON %s TO %s".formatted(PgSql.identifier(tree.table().name()), role));
    }
    return Optional.empty();
  }

  private Optional<Finding> rowSecurity() {
    if (tree.table().rowSecurity()) {
      return leftOut(
          SOURCE_PRIVILEGE_MISSING,
          "row security could hide some of its rows from the user " + user,
          "Let the user bypass row security, or exclude the table.",
          "ALTER ROLE %s BYPASSRLS".formatted(PgSql.identifier(user)));
    }
    return Optional.empty();
  }

  private Optional<Finding> keySetting() {
    List<String> setting = key.setting();
    Optional<Finding> fault = key.settingFault();
    if (fault.isPresent() || setting.isEmpty() || lacking(setting).isEmpty()) {
      return fault;
    }
    String cause =
        "the replica identity of " + lacking(setting).get(0).name() + " lacks some of it";
    String fix = "Set a replica identity that has those columns, or remove the setting.";
    return Optional.of(
        withIdentitySql(KeyCheck.refusal(tree.table().name(), setting, cause, fix), setting));
  }

  private Optional<Finding> identity() {
    List<String> columns = key.columns();
    if (key.origin() == RelationDefinition.KeyOrigin.PARTITIONS || lacking(columns).isEmpty()) {
      return Optional.empty();
    }
    if (tree.table().logs(columns)) {
      return needsIdentity(
          columns,
          "the replica identity of %s does not match the table's"
              .formatted(subject(lacking(columns))),
          "Give every partition a replica identity that covers the table's.");
    }
    if (tree.table().identityIndex().isPresent()) {
      return needsIdentity(
          List.of(),
          "its replica identity has a generated column, which the log does not carry",
          "Set a replica identity without generated columns.");
    }
    List<String> primaryKey =
        tree.table().primaryKey().map(PgClass.Index::columns).filter(tree::sends).orElse(List.of());
    return needsIdentity(
        primaryKey,
        "it has no usable replica identity, so its updates and deletes would fail once it is published",
        primaryKey.isEmpty() ? keyAdvice() : "Make its primary key the replica identity.");
  }

  private Optional<Finding> needsIdentity(List<String> columns, String reason, String fix) {
    return leftOut(REPLICA_IDENTITY_UNUSABLE, reason, fix)
        .map(one -> withIdentitySql(one, columns));
  }

  private String keyAdvice() {
    String add =
        "Add a primary key that is not deferrable"
            + (tree.table().isPartitioned()
                ? ", to it or on the same columns to each partition"
                : "");
    if (dangerOfFull().isPresent()) {
      return add + ".";
    }
    return key.unique()
        .map(
            index ->
                "Set %s. Its unique index %s is then the mirror's key."
                    .formatted(FULL, index.name()))
        .orElse(add + ", or set " + FULL + ".");
  }

  /**
   * Adds the statements that make the WAL give these columns of an old row. None of them is {@code
   * USING INDEX}: a migration that drops the index would make the server reject every update.
   */
  private Finding withIdentitySql(Finding finding, List<String> columns) {
    List<String> sql = new ArrayList<>();
    boolean full = false;
    for (PgClass relation : lacking(columns)) {
      boolean byPrimaryKey =
          relation
              .primaryKey()
              .filter(index -> Set.copyOf(index.columns()).equals(Set.copyOf(columns)))
              .isPresent();
      sql.add(alter(relation, byPrimaryKey ? "REPLICA IDENTITY DEFAULT" : FULL));
      full |= !byPrimaryKey;
    }
    String fix = finding.fix();
    Optional<String> danger = dangerOfFull();
    if (full && danger.isPresent()) {
      fix += " %s would make its updates and deletes fail, since %s.".formatted(FULL, danger.get());
      sql.clear();
    } else if (full) {
      fix +=
          " The cost of FULL is more WAL: each update and delete logs the whole old row, large"
              + " values included."
              + (tree.table().isPartitioned()
                  ? " A new partition does not inherit it, so set it where partitions are created."
                  : "");
    }
    return finding.withFix(fix).withSql(sql);
  }

  /** The server rejects updates if any publication lacks a column of the replica identity. */
  private Optional<String> dangerOfFull() {
    if (version >= 18 && !tree.unsent().isEmpty()) {
      return Optional.of(
          "the log does not carry its generated columns (%s)".formatted(names(tree.unsent())));
    }
    return tree.partialPublications().stream()
        .findFirst()
        .map(name -> "the publication " + name + " leaves out some of its columns");
  }

  /** From version 18, updates fail if the replica identity has a column that is not published. */
  private Optional<Finding> generatedIdentity() {
    if (version < 18 || tree.unsent().isEmpty()) {
      return Optional.empty();
    }
    for (PgClass relation : tree.identityHolders()) {
      List<String> identity =
          relation.identityIndex().map(PgClass.Index::columns).orElse(List.of());
      if (relation.logsWholeRows() || !tree.sends(identity)) {
        return leftOut(
            REPLICA_IDENTITY_UNUSABLE,
            "the replica identity of %s has generated columns that the log does not carry (%s), so its updates and deletes would fail once it is published"
                .formatted(relation.name(), names(tree.unsent())),
            "Use a key without generated columns as the replica identity.");
      }
    }
    return Optional.empty();
  }

  private Optional<Finding> columns() {
    return tree.sent().isEmpty()
        ? leftOut(
            TABLE_UNSUPPORTED, "it has no column that the log carries", "Add one, or exclude it.")
        : Optional.empty();
  }

  private List<PgClass> lacking(List<String> columns) {
    return tree.identityHolders().stream().filter(relation -> !relation.logs(columns)).toList();
  }

  private static String alter(PgClass relation, String action) {
    return "ALTER TABLE %s %s".formatted(PgSql.identifier(relation.name()), action);
  }

  private String subject(List<PgClass> relations) {
    PgClass first = relations.get(0);
    return first.oid() == tree.table().oid() ? "it" : "its partition " + first.name();
  }

  private static String names(List<PgClass.Column> fields) {
    return fields.stream().map(PgClass.Column::name).collect(Collectors.joining(", "));
  }

  private Optional<Finding> leftOut(ErrorCode code, String reason, String fix, String... sql) {
    return Optional.of(
        Finding.leftOut(code, tree.table().name(), reason, fix).withSql(List.of(sql)));
  }
}
