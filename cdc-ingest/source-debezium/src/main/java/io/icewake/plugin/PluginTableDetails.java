package io.icewake.plugin;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.icewake.plugin.database.CatalogEntry;
import io.icewake.source.TableDetails;
import io.icewake.text.Json;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * A table as a schema poll found it. The components are the stored form.
 *
 * @param identity changes when another table takes the name; empty if that cannot be known
 * @param catalog null if the database was not asked, as by earlier releases
 */
record PluginTableDetails(
    List<Field> fields,
    List<Integer> key,
    String identity,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable CatalogEntry catalog)
    implements TableDetails {
  /**
   * One column.
   *
   * @param type a primitive; or {@code list} or {@code map}, and then the types within
   */
  record Field(int id, String name, List<String> type, boolean filled) {}

  static PluginTableDetails of(ConnectorSchema schema, String identity) {
    List<Field> fields = new ArrayList<>();
    for (Column column : schema.shape().columns()) {
      boolean filled = schema.filledColumns().contains(column.name());
      fields.add(new Field(column.id(), column.name(), names(column.type()), filled));
    }
    return new PluginTableDetails(List.copyOf(fields), schema.shape().key(), identity, null);
  }

  /** With what the catalog says, and so without the columns that the log lacks. */
  PluginTableDetails with(@Nullable CatalogEntry entry) {
    List<Field> logged = new ArrayList<>(fields);
    logged.removeIf(field -> entry != null && entry.unloggedColumns().contains(field.name));
    List<Integer> loggedKey = key.stream().map(fields::get).map(logged::indexOf).toList();
    return new PluginTableDetails(List.copyOf(logged), loggedKey, identity, entry);
  }

  @Override
  public String toJson() {
    return Json.write(this);
  }

  ConnectorSchema schema() {
    List<Column> columns =
        fields.stream().map(field -> new Column(field.id, field.name, type(field.type))).toList();
    return new ConnectorSchema(
        new TableShape(columns, key),
        fields.stream().filter(Field::filled).map(Field::name).collect(Collectors.toSet()));
  }

  private static List<String> names(Type type) {
    if (type instanceof Types.ListType list) {
      return List.of("list", list.elementType().toString());
    }
    return type instanceof Types.MapType map
        ? List.of("map", map.keyType().toString(), map.valueType().toString())
        : List.of(type.toString());
  }

  private static Type type(List<String> names) {
    Type last = Types.fromPrimitiveString(names.get(names.size() - 1));
    return switch (names.get(0)) {
      case "list" -> Types.ListType.ofOptional(1, last);
      case "map" -> Types.MapType.ofOptional(1, 2, Types.fromPrimitiveString(names.get(1)), last);
      default -> last;
    };
  }
}
