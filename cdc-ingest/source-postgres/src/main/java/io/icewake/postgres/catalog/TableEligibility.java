package io.icewake.postgres.catalog;

import io.icewake.postgres.connection.PgSql;
import io.icewake.source.Finding;
import io.icewake.source.Finding.Severity;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Says why a table cannot be mirrored if it cannot, and what would mend that. */
final class TableEligibility {
  private static final String FULL = "REPLICA IDENTITY FULL";

  private final PartitionTree tree;
  private final PgClass table;
  private final KeyChoice key;
  private final int version;
  private final String user;

  /** Takes the server's major version and the user's name. */
  TableEligibility(PartitionTree tree, KeyChoice key, int version, String user) {
    this.tree = tree;
    this.table = tree.table();
    this.key = key;
    this.version = version;
    this.user = user;
  }

  /** The first fault. If statements can mend every fault, it has them all. */
  Optional<Finding> refusal() {
    List<Finding> faults = faults();
    if (faults.size() < 2 || !isFixable()) {
      return faults.stream().findFirst();
    }
    Finding first = faults.get(0);
    return Optional.of(
        new Finding(
            first.severity(),
            first.table(),
            first.message(),
            faults.stream().map(Finding::fix).collect(Collectors.joining(" ")),
            faults.stream().flatMap(fault -> fault.sql().stream()).distinct().toList()));
  }

  /** Whether the table can be mirrored once the statements of its refusal have run. */
  boolean isFixable() {
    // On 18, an identity of whole rows would take in the generated columns that are not sent.
    return faults().stream().noneMatch(fault -> fault.sql().isEmpty())
        && (version < 18 || tree.unsent().isEmpty() || structuralFault().isEmpty());
  }

  private List<Finding> faults() {
    return Stream.of(
            storage(),
            keySetting().or(this::identity),
            generatedIdentity(),
            columns(),
            grants(),
            rowSecurity())
        .flatMap(Optional::stream)
        .toList();
  }

  /** A refusal that no grant would lift. */
  Optional<Finding> structuralFault() {
    return storage()
        .or(this::keySetting)
        .or(this::identity)
        .or(this::generatedIdentity)
        .or(this::columns);
  }

  /** Names the generated columns that the mirror lacks. */
  Optional<Finding> warning() {
    if (tree.unsent().isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        new Finding(
            Severity.WARNING,
            table.name(),
            "%s is mirrored without these generated columns, which the log does not carry: %s."
                .formatted(table.name(), names(tree.unsent())),
            "Compute them when reading. PostgreSQL 18 sends stored ones if the publication has"
                + " publish_generated_columns = stored.",
            List.of()));
  }

  private Optional<Finding> storage() {
    List<PgClass> foreign = tree.leaves().stream().filter(PgClass::isForeign).toList();
    if (!foreign.isEmpty()) {
      return leftOut(
          "the log has no changes of its foreign partition " + foreign.get(0).name(),
          "Detach that partition, or exclude the table.",
          List.of());
    }
    List<PgClass> unlogged = tree.leaves().stream().filter(PgClass::unlogged).toList();
    if (!unlogged.isEmpty()) {
      return leftOut(
          subject(unlogged) + " is unlogged",
          "Make it logged, or exclude the table.",
          alter(unlogged, "SET LOGGED"));
    }
    return Optional.empty();
  }

  private Optional<Finding> grants() {
    String role = PgSql.identifier(user);
    if (!table.readable()) {
      return leftOut(
          "the user " + user + " may not read it",
          "Grant SELECT on it and USAGE on its schema, or exclude it.",
          List.of(
              "GRANT USAGE ON SCHEMA %s TO %s"
                  .formatted(PgSql.identifier(table.name().schema()), role),
              "GRANT SELECT ON %s TO %s".formatted(PgSql.identifier(table.name()), role)));
    }
    return Optional.empty();
  }

  private Optional<Finding> rowSecurity() {
    if (table.rowSecurity()) {
      return leftOut(
          "row security could hide some of its rows from the user " + user,
          "Let the user bypass row security, or exclude the table.",
          List.of("ALTER ROLE %s BYPASSRLS".formatted(PgSql.identifier(user))));
    }
    return Optional.empty();
  }

  private Optional<Finding> keySetting() {
    List<String> setting = key.setting();
    if (setting.isEmpty()) {
      return Optional.empty();
    }
    String cannot = "The key setting %s of %s cannot be used: ".formatted(setting, table.name());
    Optional<String> fault = key.settingFault();
    if (fault.isPresent()) {
      return error(
          cannot + fault.get() + ".",
          "Name NOT NULL columns that have a unique index, or remove the setting.",
          List.of());
    }
    List<PgClass> lacking = lacking(setting);
    if (lacking.isEmpty()) {
      return Optional.empty();
    }
    return error(
            cannot + "the replica identity of " + lacking.get(0).name() + " lacks some of it.",
            "Set a replica identity that has those columns, or remove the setting.",
            List.of())
        .map(finding -> withIdentitySql(finding, setting));
  }

  private Optional<Finding> identity() {
    List<String> columns = key.columns();
    if (key.origin() == RelationDefinition.KeyOrigin.PARTITIONS || lacking(columns).isEmpty()) {
      return Optional.empty();
    }
    if (table.logs(columns)) {
      return leftOut(
              "the replica identity of %s does not match the table's"
                  .formatted(subject(lacking(columns))),
              "Give every partition a replica identity that covers the table's.",
              List.of())
          .map(finding -> withIdentitySql(finding, columns));
    }
    if (table.identityIndex().isPresent()) {
      return leftOut(
              "its replica identity has a generated column, which the log does not carry",
              "Set a replica identity without generated columns.",
              List.of())
          .map(finding -> withIdentitySql(finding, List.of()));
    }
    List<String> primaryKey =
        table.primaryKey().map(PgClass.Index::columns).filter(tree::sends).orElse(List.of());
    return leftOut(
            "it has no usable replica identity, so its updates and deletes would fail once it is"
                + " published",
            primaryKey.isEmpty() ? keyAdvice() : "Make its primary key the replica identity.",
            List.of())
        .map(finding -> withIdentitySql(finding, primaryKey));
  }

  private String keyAdvice() {
    String add =
        "Add a primary key that is not deferrable"
            + (table.isPartitioned() ? ", to it or on the same columns to each partition" : "");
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
   * Adds the statements that make the log give these columns of an old row. None of them is {@code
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
      sql.addAll(alter(List.of(relation), byPrimaryKey ? "REPLICA IDENTITY DEFAULT" : FULL));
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
              + (table.isPartitioned()
                  ? " A new partition does not inherit it, so set it where partitions are created."
                  : "");
    }
    return new Finding(finding.severity(), finding.table(), finding.message(), fix, sql);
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
    List<PgClass> failing =
        tree.identityHolders().stream()
            .filter(
                relation ->
                    relation.logsWholeRows()
                        || relation
                            .identityIndex()
                            .filter(index -> !tree.sends(index.columns()))
                            .isPresent())
            .toList();
    if (failing.isEmpty()) {
      return Optional.empty();
    }
    return leftOut(
        "the replica identity of %s has generated columns that the log does not carry (%s), so its updates and deletes would fail once it is published"
            .formatted(failing.get(0).name(), names(tree.unsent())),
        "Use a key without generated columns as the replica identity.",
        List.of());
  }

  private Optional<Finding> columns() {
    return tree.sent().isEmpty()
        ? leftOut("it has no column that the log carries", "Add one, or exclude it.", List.of())
        : Optional.empty();
  }

  private List<PgClass> lacking(List<String> columns) {
    return tree.identityHolders().stream().filter(relation -> !relation.logs(columns)).toList();
  }

  private static List<String> alter(List<PgClass> relations, String action) {
    return relations.stream()
        .map(relation -> "ALTER TABLE %s %s".formatted(PgSql.identifier(relation.name()), action))
        .toList();
  }

  private String subject(List<PgClass> relations) {
    PgClass first = relations.get(0);
    return first.oid() == table.oid() ? "it" : "its partition " + first.name();
  }

  private static String names(List<PgClass.Column> fields) {
    return fields.stream().map(PgClass.Column::name).collect(Collectors.joining(", "));
  }

  private Optional<Finding> leftOut(String reason, String fix, List<String> sql) {
    String message = table.name() + " is left out: " + reason + ".";
    return Optional.of(new Finding(Severity.WARNING, table.name(), message, fix, sql));
  }

  private Optional<Finding> error(String message, String fix, List<String> sql) {
    return Optional.of(new Finding(Severity.ERROR, table.name(), message, fix, sql));
  }
}
