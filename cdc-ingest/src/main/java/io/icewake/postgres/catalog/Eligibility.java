package io.icewake.postgres.catalog;

import io.icewake.postgres.connect.Sql;
import io.icewake.source.Finding;
import io.icewake.source.Finding.Severity;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Chooses a table's key, and says why the table cannot be mirrored if it cannot. */
final class Eligibility {
  private final Family family;
  private final Relation table;
  private final List<String> setting;
  private final int version;
  private final String user;

  /** Takes the table's {@code key} setting, the server's major version and the user's name. */
  Eligibility(Family family, List<String> setting, int version, String user) {
    this.family = family;
    this.table = family.table();
    this.setting = setting;
    this.version = version;
    this.user = user;
  }

  /** The key's columns; none if equal rows are counted, or there is no key that could serve. */
  List<String> key() {
    if (!setting.isEmpty()) {
      return settingFault().isEmpty() ? setting : List.of();
    }
    return keyIndex().map(Relation.Index::columns).filter(family::sends).orElse(List.of());
  }

  /** The index that keeps the key unique. */
  Optional<Relation.Index> keyIndex() {
    if (setting.isEmpty()) {
      return table.logsWholeRows() ? table.primaryKey() : table.identityIndex();
    }
    return Stream.concat(table.identityIndex().stream(), table.indexes().stream())
        .filter(index -> setting.containsAll(index.columns()))
        .findFirst();
  }

  /** The first fault. If statements can mend every fault, it has them all. */
  Optional<Finding> refusal() {
    List<Finding> faults = faults();
    if (faults.size() < 2 || !isMendable()) {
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
  boolean isMendable() {
    // On 18, an identity of whole rows would take in the generated columns that are not sent.
    return faults().stream().noneMatch(fault -> fault.sql().isEmpty())
        && (version < 18 || family.unsent().isEmpty() || unfitness().isEmpty());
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
  Optional<Finding> unfitness() {
    return storage()
        .or(this::keySetting)
        .or(this::identity)
        .or(this::generatedIdentity)
        .or(this::columns);
  }

  /** Names the generated columns that the mirror lacks. */
  Optional<Finding> warning() {
    if (family.unsent().isEmpty()) {
      return Optional.empty();
    }
    return Optional.of(
        new Finding(
            Severity.WARNING,
            table.name(),
            "%s is mirrored without these generated columns, which the log does not carry: %s."
                .formatted(table.name(), names(family.unsent())),
            "Compute them when reading. PostgreSQL 18 sends stored ones if the publication has"
                + " publish_generated_columns = stored.",
            List.of()));
  }

  private Optional<Finding> storage() {
    List<Relation> foreign = family.leaves().stream().filter(Relation::isForeign).toList();
    if (!foreign.isEmpty()) {
      return leftOut(
          "the log has no changes of its foreign partition " + foreign.get(0).name(),
          "Detach that partition, or exclude the table.",
          List.of());
    }
    List<Relation> unlogged = family.leaves().stream().filter(Relation::unlogged).toList();
    if (!unlogged.isEmpty()) {
      return leftOut(
          subject(unlogged) + " is unlogged",
          "Make it logged, or exclude the table.",
          alter(unlogged, "SET LOGGED"));
    }
    return Optional.empty();
  }

  private Optional<Finding> grants() {
    String role = Sql.identifier(user);
    if (!table.readable()) {
      return leftOut(
          "the user " + user + " may not read it",
          "Grant SELECT on it and USAGE on its schema, or exclude it.",
          List.of(
              "GRANT USAGE ON SCHEMA %s TO %s"
                  .formatted(Sql.identifier(table.name().schema()), role),
              "GRANT SELECT ON %s TO %s".formatted(Sql.identifier(table.name()), role)));
    }
    return Optional.empty();
  }

  private Optional<Finding> rowSecurity() {
    if (table.filtered()) {
      return leftOut(
          "row security could hide some of its rows from the user " + user,
          "Let the user bypass row security, or exclude the table.",
          List.of("ALTER ROLE %s BYPASSRLS".formatted(Sql.identifier(user))));
    }
    return Optional.empty();
  }

  private Optional<Finding> keySetting() {
    if (setting.isEmpty()) {
      return Optional.empty();
    }
    String cannot = "The key setting %s of %s cannot be used: ".formatted(setting, table.name());
    Optional<String> fault = settingFault();
    if (fault.isPresent()) {
      return error(
          cannot + fault.get() + ".",
          "Name NOT NULL columns that have a unique index, or remove the setting.",
          List.of());
    }
    List<Relation> lacking = lacking(setting);
    if (lacking.isEmpty()) {
      return Optional.empty();
    }
    return error(
        cannot + "the replica identity of " + lacking.get(0).name() + " lacks some of it.",
        "Set a replica identity that has those columns, or remove the setting.",
        lacking.stream().map(relation -> identityFix(relation, setting)).toList());
  }

  private Optional<String> settingFault() {
    if (Set.copyOf(setting).size() < setting.size()) {
      return Optional.of("it names a column twice");
    }
    for (String name : setting) {
      Optional<Relation.Field> field = family.find(name);
      if (field.isEmpty()) {
        return Optional.of("the log carries no column " + name);
      }
      if (!field.get().required()) {
        return Optional.of(name + " may be null");
      }
    }
    return keyIndex().isEmpty()
        ? Optional.of("no index keeps it unique at all times")
        : Optional.empty();
  }

  private Optional<Finding> identity() {
    List<String> key = key();
    if (lacking(key).isEmpty()) {
      return Optional.empty();
    }
    if (table.logs(key)) {
      List<Relation> lacking = lacking(key);
      return leftOut(
          "the replica identity of %s does not match the table's".formatted(subject(lacking)),
          "Give every partition the table's replica identity; a new one does not inherit it.",
          lacking.stream().map(relation -> identityFix(relation, key)).toList());
    }
    if (table.identityIndex().isPresent()) {
      return leftOut(
          "its replica identity has a generated column, which the log does not carry",
          "Set a replica identity without generated columns.",
          version >= 18 ? List.of() : alter(lacking(List.of()), "REPLICA IDENTITY FULL"));
    }
    List<String> better =
        Stream.concat(table.primaryKey().stream(), table.indexes().stream())
            .map(Relation.Index::columns)
            .filter(columns -> columns.stream().allMatch(this::isRequired))
            .findFirst()
            .orElse(List.of());
    return leftOut(
        "it has no usable replica identity, so its updates and deletes would fail once it is"
            + " published",
        better.isEmpty()
            ? "Add a primary key that is not deferrable, or set REPLICA IDENTITY FULL."
            : "Make its unique index the replica identity.",
        lacking(better).stream().map(relation -> identityFix(relation, better)).toList());
  }

  /** From version 18, updates fail if the replica identity has a column that is not published. */
  private Optional<Finding> generatedIdentity() {
    if (version < 18 || family.unsent().isEmpty()) {
      return Optional.empty();
    }
    List<Relation> failing =
        family.identified().stream()
            .filter(
                relation ->
                    relation.logsWholeRows()
                        || !family.sends(relation.identityIndex().orElseThrow().columns()))
            .toList();
    if (failing.isEmpty()) {
      return Optional.empty();
    }
    return leftOut(
        "the replica identity of %s has generated columns that the log does not carry (%s), so its updates and deletes would fail once it is published"
            .formatted(failing.get(0).name(), names(family.unsent())),
        "Use a key without generated columns as the replica identity.",
        List.of());
  }

  private Optional<Finding> columns() {
    return family.sent().isEmpty()
        ? leftOut("it has no column that the log carries", "Add one, or exclude it.", List.of())
        : Optional.empty();
  }

  private boolean isRequired(String name) {
    return family.find(name).filter(Relation.Field::required).isPresent();
  }

  private List<Relation> lacking(List<String> key) {
    return family.identified().stream().filter(relation -> !relation.logs(key)).toList();
  }

  private static String identityFix(Relation relation, List<String> key) {
    String identity =
        Stream.concat(relation.primaryKey().stream(), relation.indexes().stream())
            .filter(index -> Set.copyOf(index.columns()).equals(Set.copyOf(key)))
            .findFirst()
            .map(
                index ->
                    index.primary() ? "DEFAULT" : "USING INDEX " + Sql.identifier(index.name()))
            .orElse("FULL");
    return alter(List.of(relation), "REPLICA IDENTITY " + identity).get(0);
  }

  private static List<String> alter(List<Relation> relations, String action) {
    return relations.stream()
        .map(relation -> "ALTER TABLE %s %s".formatted(Sql.identifier(relation.name()), action))
        .toList();
  }

  private String subject(List<Relation> relations) {
    Relation first = relations.get(0);
    return first.oid() == table.oid() ? "it" : "its partition " + first.name();
  }

  private static String names(List<Relation.Field> fields) {
    return fields.stream().map(Relation.Field::name).collect(Collectors.joining(", "));
  }

  private Optional<Finding> leftOut(String reason, String fix, List<String> sql) {
    String message = table.name() + " is left out: " + reason + ".";
    return Optional.of(new Finding(Severity.WARNING, table.name(), message, fix, sql));
  }

  private Optional<Finding> error(String message, String fix, List<String> sql) {
    return Optional.of(new Finding(Severity.ERROR, table.name(), message, fix, sql));
  }
}
