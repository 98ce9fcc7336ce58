package io.icewake.mysql.catalog;

import static io.icewake.failure.StandardErrorCode.COLUMN_UNSUPPORTED;
import static io.icewake.failure.StandardErrorCode.SOURCE_PRIVILEGE_MISSING;
import static io.icewake.failure.StandardErrorCode.TABLE_UNREADABLE;
import static io.icewake.failure.StandardErrorCode.TABLE_UNSUPPORTED;
import static io.icewake.mysql.connection.MysqlErrorCode.VERSIONED_BY_TRANSACTION;

import io.icewake.failure.ErrorCode;
import io.icewake.mysql.catalog.TableListing.ListedColumn;
import io.icewake.mysql.connection.MysqlSql;
import io.icewake.mysql.ddl.ColumnDefinition;
import io.icewake.mysql.ddl.GenerationExpression;
import io.icewake.mysql.ddl.GenerationKind;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.ddl.TypeParser;
import io.icewake.mysql.types.MysqlType;
import io.icewake.source.Finding;
import io.icewake.source.KeyCheck;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Chooses a table's key, and says why the table cannot be mirrored if it cannot.
 *
 * @param setting the table's {@code key} setting
 */
record MysqlEligibility(TableListing table, List<String> setting, boolean mariadb) {
  /** Those that keep the rows that the binlog says they got, and no others. */
  private static final Pattern ENGINES =
      Pattern.compile("(?i)InnoDB|MyISAM|Aria|MEMORY|ARCHIVE|CSV");

  Optional<Finding> refusal(UserGrants grants) {
    String name = MysqlSql.identifier(table.name());
    if (!table.isComplete()) {
      return Optional.of(Finding.pending(table.name(), table.name() + " cannot be described now."));
    }
    if (table.columns().stream().anyMatch(column -> !column.readable())) {
      return leftOut(
          TABLE_UNREADABLE,
          "the user may not read it",
          "Grant SELECT on it, or exclude it.",
          grants.grant("SELECT", name));
    }

    if (!ENGINES.matcher(table.engine()).matches()) {
      return leftOut(
          TABLE_UNSUPPORTED,
          "the log does not show what a table of the engine " + table.engine() + " holds",
          "Convert it to InnoDB, or exclude it.");
    }
    if (!table.isTransactional() && !grants.mayLockTables()) {
      return leftOut(
          SOURCE_PRIVILEGE_MISSING,
          "a table of the engine " + table.engine() + " must be locked while it is copied",
          "Convert it to InnoDB, grant LOCK TABLES, or exclude it.",
          grants.grant("LOCK TABLES", MysqlSql.identifier(table.name().schema()) + ".*"));
    }
    for (ListedColumn column : table.columns()) {
      if (column.type().contains("mariadb-5.3")) {
        return leftOut(
            COLUMN_UNSUPPORTED,
            "column %s has an old format for times, which the log cannot describe"
                .formatted(column.name()),
            "Rebuild the table, or exclude it.",
            "ALTER TABLE " + name + " FORCE");
      }
      if (TypeParser.ofCatalog(column.type(), column.charset()).isEmpty()) {
        return leftOut(
            COLUMN_UNSUPPORTED,
            "icewake cannot read the type %s of column %s".formatted(column.type(), column.name()),
            "Change the type, or exclude the table.");
      }
    }
    Optional<String> indexFault =
        keyIndex().isPresent() ? Optional.empty() : Optional.of("no index keeps it unique");
    return KeyCheck.ofSetting(table.name(), setting, this::keyFault, indexFault);
  }

  /** For a table with no {@link #refusal}. Columns are numbered from 1. */
  TableDefinition definition() {
    List<ColumnDefinition> fields = fields();
    String index = keyIndex().orElse("");
    List<String> key = setting.isEmpty() ? columnsOf(index) : setting;
    List<String> names = fields.stream().map(ColumnDefinition::name).toList();
    return new TableDefinition(
        fields,
        key.stream().map(name -> names.indexOf(name) + 1).toList(),
        index,
        TypeParser.charsetOf(table.collation()),
        fields.size(),
        table.isVersioned());
  }

  /** For a table with no {@link #refusal}. */
  List<Finding> warnings(TableDefinition definition) {
    List<Finding> warnings = new ArrayList<>();
    for (ColumnDefinition field : definition.fields()) {
      if (!field.mirrored()) {
        String cause =
            "Column %s of %s is left out: it is virtual, and its value depends on the time zone or another setting of the session that reads it."
                .formatted(field.name(), table.name());
        String fix = "Compute it in your queries, or make it a STORED column.";
        warnings.add(Finding.warning(COLUMN_UNSUPPORTED, cause, fix).on(table.name()));
      }
    }
    if (rowEnd().filter(column -> column.type().startsWith("bigint")).isPresent()) {
      String cause =
          table.name()
              + " is versioned by transaction, so the server logs statements in place of its rows. Each write to it has every table copied again, even if it is excluded.";
      String fix = "Version it by timestamp.";
      warnings.add(Finding.warning(VERSIONED_BY_TRANSACTION, cause, fix).on(table.name()));
    }
    return warnings;
  }

  private List<ColumnDefinition> fields() {
    List<ColumnDefinition> fields = new ArrayList<>();
    for (ListedColumn column : table.columns()) {
      fields.add(
          new ColumnDefinition(
              fields.size() + 1,
              column.name(),
              TypeParser.ofCatalog(column.type(), column.charset()).orElseThrow(),
              column.nullable(),
              GenerationKind.NONE,
              column.extra().contains("AUTO_INCREMENT"),
              List.of()));
    }
    for (int i = 0; i < fields.size(); i++) {
      ListedColumn column = table.columns().get(i);
      boolean virtual = column.extra().contains("VIRTUAL GENERATED");
      if (virtual || column.extra().contains("STORED GENERATED")) {
        MysqlType type = fields.get(i).type();
        GenerationKind kind =
            GenerationExpression.classify(column.expression(), virtual, type, fields, mariadb);
        fields.set(i, fields.get(i).withGeneration(kind));
      }
    }
    return fields;
  }

  private Optional<ListedColumn> rowEnd() {
    return table.columns().stream().filter(one -> one.expression().equals("ROW END")).findFirst();
  }

  /** MariaDB adds the row's end to each unique index, and it is the same in all current rows. */
  private List<String> columnsOf(String index) {
    List<String> columns = new ArrayList<>(table.indexes().getOrDefault(index, List.of()));
    rowEnd().ifPresent(end -> columns.remove(end.name()));
    return columns;
  }

  private Optional<String> keyIndex() {
    List<String> allowed =
        setting.isEmpty() ? table.columns().stream().map(ListedColumn::name).toList() : setting;
    Stream<String> others = setting.isEmpty() ? Stream.of() : table.indexes().keySet().stream();
    return Stream.concat(Stream.of(TableDefinition.PRIMARY), others)
        .filter(index -> !columnsOf(index).isEmpty() && allowed.containsAll(columnsOf(index)))
        .findFirst();
  }

  private Optional<String> keyFault(String name) {
    Optional<ColumnDefinition> column =
        fields().stream().filter(one -> one.name().equals(name)).findFirst();
    if (column.isEmpty() || column.get().nullable()) {
      return Optional.of(column.isEmpty() ? "there is no column " + name : name + " may be null");
    }
    return column
        .filter(one -> !one.mirrored())
        .map(one -> name + " is virtual, and depends on the session that reads it");
  }

  private Optional<Finding> leftOut(ErrorCode code, String reason, String fix, String... sql) {
    return Optional.of(Finding.leftOut(code, table.name(), reason, fix).withSql(List.of(sql)));
  }
}
