package io.icewake.writer.schema;

import io.icewake.writer.Column;
import io.icewake.writer.TableMode;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.PartitionField;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types.NestedField;
import org.jspecify.annotations.Nullable;

/**
 * Gives each source column its name in the Iceberg table. That is the source's name, unless Iceberg
 * reserves it, or the mode, a partition field or another column's nested field has it. A stored
 * column keeps its name, so the column that comes later is the one that gets another.
 */
final class ColumnNames {
  /** Iceberg's changelog scans add these. */
  private static final Set<String> CHANGELOG_COLUMNS =
      Set.of(
          MetadataColumns.CHANGE_TYPE.name(),
          MetadataColumns.CHANGE_ORDINAL.name(),
          MetadataColumns.COMMIT_SNAPSHOT_ID.name());

  private final Set<String> ofMode = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
  private final List<PartitionField> partitionFields = new ArrayList<>();

  /** The names of columns and of their nested fields, such as {@code tags.element}. */
  private final Set<String> paths = new HashSet<>();

  private final Set<String> pathsInAnyCase = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
  private final Map<Integer, String> nameOfColumn = new HashMap<>();

  ColumnNames(TableLayout old, List<Column> columns, TableMode mode) {
    ModeColumns.of(mode).forEach(added -> ofMode.add(added.getKey()));
    old.specs().forEach(spec -> partitionFields.addAll(spec.fields()));
    for (Column column : columns) {
      NestedField stored = storedAs(old, column);
      if (stored != null && TypePromotion.promote(stored.type(), column.type()) != null) {
        offer(column, stored.name(), stored.fieldId());
      }
    }
    for (Column column : columns) {
      NestedField stored = storedAs(old, column);
      if (stored != null) {
        offer(column, stored.name(), null);
      }
    }
    // Shorter names first, so that tags comes before tags.element wherever it stands.
    columns.stream()
        .sorted(Comparator.comparingInt(column -> column.name().length()))
        .filter(column -> !isReserved(column.name()))
        .forEach(column -> offer(column, column.name(), null));
    for (Column column : columns) {
      nameOfColumn.computeIfAbsent(
          column.id(), id -> takeFree(column.name().replace('.', '_'), column.type()));
    }
  }

  String of(Column column) {
    return nameOfColumn.getOrDefault(column.id(), column.name());
  }

  /** Takes the wanted name, or else the first free one with a number after it. */
  String takeFree(String wanted, Type type) {
    String name = wanted;
    for (int number = 2; !isFree(name, type); number++) {
      name = wanted + "_" + number;
    }
    take(name, type);
    return name;
  }

  /** The column's field, unless the column is new or the source has renamed it. */
  private static @Nullable NestedField storedAs(TableLayout old, Column column) {
    Integer fieldId = old.columns().fields().get(column.id());
    NestedField field = fieldId == null ? null : old.schema().findField(fieldId);
    return field != null && old.columns().sourceName(field).equals(column.name()) ? field : null;
  }

  /**
   * Gives a column that has no name yet this one, if Iceberg can hold it.
   *
   * @param fieldId null if the column may get a new field
   */
  private void offer(Column column, String name, @Nullable Integer fieldId) {
    boolean fits =
        !ofMode.contains(name)
            // Iceberg's readers add this column to the schema in order to apply position deletes.
            && !name.equals(MetadataColumns.ROW_POSITION.name())
            && partitionFields.stream()
                .filter(field -> field.name().equals(name))
                .allMatch(field -> fieldId != null && field.sourceId() == fieldId)
            && pathsOf(name, column.type()).stream().noneMatch(paths::contains);
    if (fits && nameOfColumn.putIfAbsent(column.id(), name) == null) {
      take(name, column.type());
    }
  }

  /** Some readers fold case, so a name that we make up differs from the others in any case. */
  private boolean isFree(String name, Type type) {
    return !isReserved(name)
        && !ofMode.contains(name)
        && partitionFields.stream().noneMatch(field -> field.name().equalsIgnoreCase(name))
        && pathsOf(name, type).stream().noneMatch(pathsInAnyCase::contains);
  }

  private void take(String name, Type type) {
    List<String> taken = pathsOf(name, type);
    paths.addAll(taken);
    pathsInAnyCase.addAll(taken);
  }

  private static boolean isReserved(String name) {
    String folded = name.toLowerCase(Locale.ROOT);
    return MetadataColumns.isMetadataColumn(folded) || CHANGELOG_COLUMNS.contains(folded);
  }

  private static List<String> pathsOf(String name, Type type) {
    List<String> all = new ArrayList<>(List.of(name));
    if (type.isNestedType()) {
      for (NestedField nested : type.asNestedType().fields()) {
        all.addAll(pathsOf(name + "." + nested.name(), nested.type()));
      }
    }
    return all;
  }
}
