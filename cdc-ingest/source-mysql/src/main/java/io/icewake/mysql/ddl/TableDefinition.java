package io.icewake.mysql.ddl;

import io.icewake.mysql.types.BinaryLabel;
import io.icewake.mysql.types.MysqlCharsets;
import io.icewake.mysql.types.MysqlConverter;
import io.icewake.mysql.types.MysqlType;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What it takes to read a table's rows in the binlog, and to follow its changes.
 *
 * @param key field ids; empty for a table whose equal rows are counted
 * @param keyIndex the index that keeps the key unique; empty if there is no key
 * @param charset what a new text column gets
 * @param highest the greatest id that a field has had
 * @param versioned whether it is system-versioned, so that the binlog has its history rows too
 * @param partitioning null if it has no partitions, or was stored before they were read
 */
public record TableDefinition(
    List<ColumnDefinition> fields,
    List<Integer> key,
    String keyIndex,
    String charset,
    int highest,
    boolean versioned,
    @Nullable MysqlPartitioning partitioning) {
  /** The name of the primary key's index. */
  public static final String PRIMARY = "PRIMARY";

  /** A table with no partitions. */
  public TableDefinition(
      List<ColumnDefinition> fields,
      List<Integer> key,
      String keyIndex,
      String charset,
      int highest,
      boolean versioned) {
    this(fields, key, keyIndex, charset, highest, versioned, null);
  }

  public TableShape shape() {
    List<ColumnDefinition> columns = mirroredFields();
    List<Integer> ids = columns.stream().map(ColumnDefinition::id).toList();
    return new TableShape(
        columns.stream()
            .map(one -> new Column(one.id(), one.name(), one.type().iceberg()))
            .toList(),
        key.stream().map(ids::indexOf).toList());
  }

  public TableDefinition withFields(List<ColumnDefinition> others) {
    return new TableDefinition(others, key, keyIndex, charset, highest, versioned, partitioning);
  }

  public TableDefinition withPartitioning(@Nullable MysqlPartitioning other) {
    return new TableDefinition(fields, key, keyIndex, charset, highest, versioned, other);
  }

  /** This without its partitions' bounds, if they are values of a column of such a name. */
  public TableDefinition withoutBoundsOf(Predicate<String> confidential) {
    MysqlPartitioning scheme = partitioning;
    return scheme != null
            && fields.stream()
                .anyMatch(
                    one -> scheme.columns().contains(one.id()) && confidential.test(one.name()))
        ? withPartitioning(scheme.withoutValues())
        : this;
  }

  /** The columns of the {@link #shape}, in its order. */
  public List<ColumnDefinition> mirroredFields() {
    return fields.stream().filter(ColumnDefinition::mirrored).toList();
  }

  public boolean hasGeneratedColumns() {
    return fields.stream().anyMatch(field -> field.generation() != GenerationKind.NONE);
  }

  public List<MysqlType> types() {
    return fields.stream().map(ColumnDefinition::type).toList();
  }

  /** One for each column of the {@link #shape}. */
  public MysqlConverter[] converters(MysqlCharsets charsets) {
    return MysqlConverter.of(
        mirroredFields().stream().map(ColumnDefinition::type).toList(), shape().key(), charsets);
  }

  /** Where each column of the {@link #shape} is in the binlog's rows. */
  public int[] mirroredOrdinals() {
    return IntStream.range(0, fields.size()).filter(i -> fields.get(i).mirrored()).toArray();
  }

  /** The ordinal of a versioned row's end. Unless declared, the period follows the columns. */
  public int rowEndOrdinal() {
    int declared =
        fields.stream().map(ColumnDefinition::generation).toList().indexOf(GenerationKind.ROW_END);
    return declared < 0 ? fields.size() + 1 : declared;
  }

  /** The column of this name, in which case does not count. */
  public Optional<ColumnDefinition> find(String name) {
    return fields.stream().filter(field -> field.name().equalsIgnoreCase(name)).findFirst();
  }

  /** This, with each column under the id that its name has in another, or else a new one. */
  public TableDefinition numberedLike(TableDefinition earlier) {
    int last = earlier.highest;
    Map<Integer, Integer> ids = new HashMap<>();
    List<ColumnDefinition> numbered = new ArrayList<>();
    for (ColumnDefinition field : fields) {
      Optional<ColumnDefinition> known = earlier.find(field.name());
      int id = known.isPresent() ? known.get().id() : ++last;
      ids.put(field.id(), id);
      numbered.add(field.as(id, field.name()));
    }
    return new TableDefinition(
        numbered,
        key.stream().map(ids::get).toList(),
        keyIndex,
        charset,
        last,
        versioned,
        partitioning == null ? null : partitioning.numbered(ids));
  }

  /** Whether two have the same columns and key, as far as the server's catalog can show. */
  public boolean matches(TableDefinition other) {
    return outline().equals(other.outline())
        && keyNames().equals(other.keyNames())
        && versioned == other.versioned;
  }

  /**
   * Labels as far as the catalog can show them. It has question marks for characters of four bytes,
   * and for bytes that are no text.
   */
  public static List<String> masked(List<String> labels) {
    String unshown = "[?\\x{FFFD}\\x{10000}-\\x{10FFFF}]+";
    return labels.stream().map(label -> BinaryLabel.lossy(label).replaceAll(unshown, "?")).toList();
  }

  private List<String> keyNames() {
    return key.stream()
        .flatMap(id -> fields.stream().filter(field -> field.id() == id))
        .map(ColumnDefinition::name)
        .toList();
  }

  private List<Map.Entry<String, MysqlType>> outline() {
    return fields.stream()
        .map(one -> Map.entry(one.name(), one.type().withLabels(masked(one.type().labels()))))
        .toList();
  }
}
