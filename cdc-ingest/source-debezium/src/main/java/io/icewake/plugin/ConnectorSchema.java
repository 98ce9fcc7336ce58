package io.icewake.plugin;

import io.icewake.connect.EnvelopeDecoder;
import io.icewake.text.Json;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;

/**
 * A table's columns as its connector gives them, in a form that can be spooled and stored.
 *
 * @param identity changes when another table takes the name; empty if that cannot be known
 */
record ConnectorSchema(List<Field> fields, List<Integer> key, String identity) {
  /**
   * One column.
   *
   * @param type a primitive; or {@code list} or {@code map}, and then the types within
   * @param filled as in {@link EnvelopeDecoder#filledColumns}
   */
  record Field(int id, String name, List<String> type, boolean filled) {}

  static ConnectorSchema of(EnvelopeDecoder decoder, String identity) {
    Set<String> filled = decoder.filledColumns();
    return new ConnectorSchema(
        decoder.shape().columns().stream()
            .map(
                column ->
                    new Field(
                        column.id(),
                        column.name(),
                        words(column.type()),
                        filled.contains(column.name())))
            .toList(),
        decoder.shape().key(),
        identity);
  }

  static ConnectorSchema parse(String text) {
    return Json.read(text, ConnectorSchema.class, "a table's description");
  }

  String text() {
    return Json.write(this);
  }

  TableShape shape() {
    return new TableShape(
        fields.stream().map(field -> new Column(field.id, field.name, type(field.type))).toList(),
        key);
  }

  private static List<String> words(Type type) {
    if (type instanceof Types.ListType list) {
      return List.of("list", list.elementType().toString());
    }
    return type instanceof Types.MapType map
        ? List.of("map", map.keyType().toString(), map.valueType().toString())
        : List.of(type.toString());
  }

  private static Type type(List<String> words) {
    Type last = Types.fromPrimitiveString(words.get(words.size() - 1));
    return switch (words.get(0)) {
      case "list" -> Types.ListType.ofOptional(1, last);
      case "map" -> Types.MapType.ofOptional(1, 2, Types.fromPrimitiveString(words.get(1)), last);
      default -> last;
    };
  }
}
