package io.icewake.mysql.ddl;

import io.icewake.mysql.types.BinaryLabel;
import io.icewake.mysql.types.Charsets;
import io.icewake.mysql.types.ColumnType;
import io.icewake.mysql.types.Converter;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * What it takes to read a table's rows in the log, and to follow its changes.
 *
 * @param key field ids; empty for a table whose equal rows are counted
 * @param keyIndex the index that keeps the key unique; empty if there is no key
 * @param charset what a new text column gets
 * @param highest the greatest id that a field has had
 * @param versioned whether it is system-versioned, so that the log has its history rows too
 */
public record Definition(
    List<Field> fields,
    List<Integer> key,
    String keyIndex,
    String charset,
    int highest,
    boolean versioned) {
  /** The name of the primary key's index. */
  public static final String PRIMARY = "PRIMARY";

  public TableShape shape() {
    List<Field> columns = mirroredFields();
    List<Integer> ids = columns.stream().map(Field::id).toList();
    return new TableShape(
        columns.stream()
            .map(one -> new Column(one.id(), one.name(), one.type().iceberg()))
            .toList(),
        key.stream().map(ids::indexOf).toList());
  }

  public Definition withFields(List<Field> others) {
    return new Definition(others, key, keyIndex, charset, highest, versioned);
  }

  /** The columns of the {@link #shape}, in its order. */
  public List<Field> mirroredFields() {
    return fields.stream().filter(Field::mirrored).toList();
  }

  public boolean hasGeneratedColumns() {
    return fields.stream().anyMatch(field -> field.generation() != Generation.NONE);
  }

  public List<ColumnType> types() {
    return fields.stream().map(Field::type).toList();
  }

  /** One for each column of the {@link #shape}. */
  public Converter[] converters(Charsets charsets) {
    return Converter.of(
        mirroredFields().stream().map(Field::type).toList(), shape().key(), charsets);
  }

  /** Where each column of the {@link #shape} is in the log's rows. */
  public int[] mirroredPlaces() {
    return IntStream.range(0, fields.size()).filter(i -> fields.get(i).mirrored()).toArray();
  }

  /** Where a versioned row's end is in the log. Unless declared, the period follows the columns. */
  public int rowEndPlace() {
    int declared = fields.stream().map(Field::generation).toList().indexOf(Generation.ROW_END);
    return declared < 0 ? fields.size() + 1 : declared;
  }

  /** The column of this name, in which case does not count. */
  public Optional<Field> find(String name) {
    return fields.stream().filter(field -> field.name().equalsIgnoreCase(name)).findFirst();
  }

  /** This, with each column under the id that its name has in another, or else a new one. */
  public Definition numberedLike(Definition earlier) {
    int last = earlier.highest;
    Map<Integer, Integer> ids = new HashMap<>();
    List<Field> numbered = new ArrayList<>();
    for (Field field : fields) {
      Optional<Field> known = earlier.find(field.name());
      int id = known.isPresent() ? known.get().id() : ++last;
      ids.put(field.id(), id);
      numbered.add(field.as(id, field.name()));
    }
    return new Definition(
        numbered, key.stream().map(ids::get).toList(), keyIndex, charset, last, versioned);
  }

  /** Whether two have the same columns and key, as far as the server's catalog can show. */
  public boolean looksLike(Definition other) {
    return outline().equals(other.outline())
        && keyNames().equals(other.keyNames())
        && versioned == other.versioned;
  }

  /**
   * Labels as far as the catalog can show them. It has question marks for characters of four bytes,
   * and for bytes that are no text.
   */
  public static List<String> masked(List<String> labels) {
    return labels.stream()
        .map(
            label ->
                BinaryLabel.lossy(label).replaceAll("[?\\x{FFFD}\\x{10000}-\\x{10FFFF}]+", "?"))
        .toList();
  }

  private List<String> keyNames() {
    return key.stream()
        .flatMap(id -> fields.stream().filter(field -> field.id() == id))
        .map(Field::name)
        .toList();
  }

  private List<Map.Entry<String, ColumnType>> outline() {
    return fields.stream()
        .map(one -> Map.entry(one.name(), one.type().withLabels(masked(one.type().labels()))))
        .toList();
  }
}
