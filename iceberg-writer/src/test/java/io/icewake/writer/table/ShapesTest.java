package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.ID;
import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.VALUE;
import static io.icewake.writer.table.TableFixture.keyed;
import static io.icewake.writer.table.TableFixture.row;
import static io.icewake.writer.table.TableFixture.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.index.DeleteStrategy;
import io.icewake.writer.Column;
import io.icewake.writer.Load;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableStateException;
import io.icewake.writer.Unchanged;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Columns, keys and partitions of every kind, and their changes. */
class ShapesTest {
  private static final Type TEXT = Types.StringType.get();
  private static final long DAY = 86_400_000_000L;

  private final TableFixture bench = new TableFixture();

  @AfterEach
  void close() {
    bench.close();
  }

  static Stream<Arguments> partitions() {
    Type instant = Types.TimestampType.withZone();
    Type money = Types.DecimalType.of(20, 2);
    return Stream.of(
        Arguments.of("p", TEXT, "a/b=c", "é ".repeat(300)),
        Arguments.of("p", Types.BooleanType.get(), true, false),
        Arguments.of("p", Types.DoubleType.get(), Double.NaN, -0.0),
        Arguments.of("p", Types.BinaryType.get(), bytes(0), bytes(255)),
        Arguments.of("p", instant, -1L, DAY),
        Arguments.of("year(p)", Types.DateType.get(), -1, 400),
        Arguments.of("month(p)", instant, -1L, 40 * DAY),
        Arguments.of("day(p)", Types.TimestampType.withoutZone(), -1L, DAY),
        Arguments.of("hour(p)", instant, -1L, DAY),
        Arguments.of("bucket(1000, p)", money, new BigDecimal("1.00"), new BigDecimal("-2.50")),
        Arguments.of("bucket(1000, p)", Types.BinaryType.get(), bytes(1), bytes(2)),
        Arguments.of("truncate(1, p)", TEXT, "😀a", "b"),
        Arguments.of("truncate(100, p)", money, new BigDecimal("1.23"), new BigDecimal("-2.50")),
        Arguments.of("truncate(10, p)", Types.LongType.get(), -1L, 11L));
  }

  @ParameterizedTest
  @MethodSource("partitions")
  void rowsMoveBetweenPartitionsUnderEveryStrategy(
      String term, Type type, Object one, Object other) {
    TableShape shape = keyed(ID, new Column(2, "p", type));
    bench.partitionBy = List.of(term);
    bench.start(shape, row(1, one), row(2, one), row(3, other), row(4, null), row(5, null));
    List<Object> expected = Arrays.asList(one, one, other, null, null);
    for (DeleteStrategy strategy : DeleteStrategy.values()) {
      bench.use(strategy, strategy == DeleteStrategy.POSITION ? 3 : 2);
      bench.reopen(shape);
      Collections.swap(expected, 0, 2);
      Collections.swap(expected, 0, 3);
      List.of(1, 3, 4).forEach(id -> bench.update(id, expected.get(id - 1)));
      bench.commit();

      assertThat(bench.internalRows())
          .containsExactlyInAnyOrderElementsOf(
              IntStream.range(0, 5).mapToObj(at -> values(at + 1, expected.get(at))).toList());
      for (FileScanTask task : bench.tasks()) {
        assertThat(Set.copyOf(bench.contents(task.file(), task.schema().select("p")))).hasSize(1);
      }
    }
  }

  @ParameterizedTest
  @MethodSource("partitions")
  void aKeptPartIsReusedInItsPartitions(String term, Type type, Object one, Object other) {
    TableShape shape = keyed(ID, new Column(2, "p", type));
    bench.partitionBy = List.of(term);
    String kept;
    Load first = bench.reopen().load(shape, Instant.EPOCH);
    try (Load.Part part = first.part(1 << 20)) {
      List.of(row(1, one), row(2, other), row(3, null)).forEach(part::add);
      part.finish();
      kept = first.keep().orElseThrow();
    }

    Load load = bench.reopen().load(shape, Instant.EPOCH);
    assertThat(load.reuse(kept, Map.of())).isTrue();
    load.finish();
    bench.commit();
    assertThat(bench.internalRows())
        .containsExactlyInAnyOrder(values(1, one), values(2, other), values(3, null));
  }

  @ParameterizedTest
  @CsvSource({"MIXED,2", "ADAPTIVE,2", "POSITION,3"})
  void aChangedPartitioningEvolvesTheTableAndStillReachesOlderRows(
      DeleteStrategy strategy, int format) {
    bench.use(strategy, format);
    bench.start(SHAPE, IntStream.range(0, 8).mapToObj(id -> row(id, "a")).toArray(Object[][]::new));
    List<List<String>> settings =
        List.of(
            List.of("v"),
            List.of("bucket(2, id)", "v"),
            List.of("void(v)"),
            List.of(),
            List.of("v"));
    for (int step = 0; step < settings.size(); step++) {
      bench.partitionBy = settings.get(step);
      bench.reopen(SHAPE);
      for (int id = step; id < 8; id++) {
        bench.update(id, "v" + step);
      }
      bench.commit();
      assertThat(bench.table().spec().fields()).hasSameSizeAs(bench.partitionBy);
    }

    assertThat(bench.rows())
        .containsExactlyInAnyOrderElementsOf(
            IntStream.range(0, 8).mapToObj(id -> values(id, "v" + Math.min(id, 4))).toList());
    assertThat(
            TableFixture.all(
                bench.table().newScan().filter(Expressions.equal("v", "v1")).planFiles()))
        .hasSizeBetween(1, 2);
  }

  @ParameterizedTest
  @ValueSource(strings = {"id", "bucket(4, id)", "truncate(10, id)"})
  void aKeyThatPartitionsTheTableWidensInTheMiddleOfACommit(String term) {
    bench.partitionBy = List.of(term);
    bench.start(SHAPE, row(1, "a"), row(2, "b"), row(3, "c"));
    bench.update(1, "d");
    bench.insert(4, "e");
    assertThat(bench.writer.reshape(keyed(new Column(1, "id", Types.LongType.get()), VALUE)))
        .isTrue();
    bench.move(row(4L, null), 1L << 40, Unchanged.VALUE);
    bench.delete(2L, null);
    bench.commit();

    assertThat(bench.rows())
        .containsExactlyInAnyOrder(values(1L, "d"), values(3L, "c"), values(1L << 40, "e"));
  }

  @ParameterizedTest
  @EnumSource(TableMode.class)
  void theColumnThatPartitionsATableCanBeDropped(TableMode mode) {
    bench.mode = mode;
    bench.partitionBy = List.of("v");
    bench.start(SHAPE, row(1, "a"), row(2, "b"));
    if (!bench.writer.reshape(keyed(ID))) {
      bench.load(keyed(ID), row(1), row(2));
    }
    bench.commit();
    bench.reopen(keyed(ID));
    bench.insert(3);
    bench.delete(1);
    bench.commit();

    assertThat(bench.rows(List.of("id")))
        .contains(values(2), values(3))
        .hasSize(2 + mode.ordinal());
  }

  static Stream<Arguments> keys() {
    return Stream.of(
        Arguments.of(TEXT, "", "😀".repeat(40)),
        Arguments.of(Types.BinaryType.get(), bytes(), bytes(200, 1)),
        Arguments.of(Types.BooleanType.get(), false, true),
        Arguments.of(Types.DateType.get(), -5, 5),
        Arguments.of(Types.TimestampType.withZone(), -DAY, DAY),
        Arguments.of(Types.DecimalType.of(30, 1), new BigDecimal("-0.1"), new BigDecimal("0.0")),
        Arguments.of(Types.FloatType.get(), Float.NaN, -0.0f),
        Arguments.of(Types.ListType.ofOptional(9, TEXT), List.of(), Arrays.asList("a", null)),
        Arguments.of(
            Types.MapType.ofOptional(8, 9, TEXT, TEXT), Map.of(), Map.of("a", "b", "c", "d")));
  }

  @ParameterizedTest
  @MethodSource("keys")
  void aValueOfAnyTypeIsFoundAgainAsAKeyAndWithinAKeylessRow(Type type, Object one, Object other) {
    TableShape shape = keyed(new Column(1, "k", type), VALUE);
    bench.start(shape, row(one, "a"), row(other, "b"));
    for (DeleteStrategy strategy : DeleteStrategy.values()) {
      bench.use(strategy, 2);
      bench.reopen(shape);
      bench.update(one, strategy.name());
      bench.update(other, Unchanged.VALUE);
      bench.commit();
      assertThat(bench.internalRows())
          .containsExactlyInAnyOrder(values(one, strategy.name()), values(other, "b"));
    }

    bench.load(
        new TableShape(shape.columns(), List.of()),
        row(one, "a"),
        row(one, "a"),
        row(other, "a"),
        row(null, "a"));
    bench.commit();
    bench.delete(one, "a");
    bench.delete(null, "a");
    bench.commit();
    assertThat(bench.internalRows())
        .containsExactlyInAnyOrder(values(one, "a"), values(other, "a"));
  }

  @Test
  void oddColumnNamesAreKept() {
    List<String> names =
        List.of(
            "my id",
            "a.b",
            "a_x2Eb",
            "1st",
            "größe 😀",
            "\"q\"",
            "_op",
            "file_path",
            "select",
            "a,b=c");
    List<Column> columns =
        IntStream.range(0, names.size())
            .mapToObj(at -> new Column(at, names.get(at), TEXT))
            .toList();
    bench.use(DeleteStrategy.MIXED, 2);
    bench.partitionBy = List.of("a.b", "truncate(2, größe 😀)");
    bench.start(new TableShape(columns, List.of(0, 1)), names.toArray());
    Object[] changed = names.toArray();
    Arrays.fill(changed, 2, changed.length, Unchanged.VALUE);
    bench.update(changed);
    bench.commit();

    assertThat(bench.rows(names)).containsExactly(values(names.toArray()));
  }

  @Test
  void aColumnThatIsDroppedAndAddedAgainInOneCommitStartsEmpty() {
    bench.start(SHAPE, row(1, "a"));
    bench.insert(2, "b");
    assertThat(bench.writer.reshape(keyed(ID))).isTrue();
    assertThat(bench.writer.reshape(keyed(ID, new Column(3, "v", TEXT)))).isTrue();
    bench.insert(3, "c");
    bench.commit();

    assertThat(bench.rows())
        .containsExactlyInAnyOrder(values(1, null), values(2, null), values(3, "c"));
    assertThat(bench.table().snapshots()).hasSize(2);
  }

  @Test
  void aSoftDeleteReadsAFileThatHasNoneOfTheColumnsItNeeds() {
    bench.mode = TableMode.SOFT_DELETE;
    bench.start(keyed(ID), row(1), row(2), row(3));
    bench.delete(1);
    assertThat(bench.writer.reshape(SHAPE)).isTrue();
    bench.delete(3, null);
    bench.commit();

    assertThat(bench.rows())
        .containsExactlyInAnyOrder(
            values(1, null, true), values(2, null, false), values(3, null, true));
  }

  @Test
  void aKeylessRowIsFoundInAFileThatHasNoneOfItsColumns() {
    bench.start(new TableShape(List.of(ID), List.of()), row(1), row(2));
    assertThat(bench.writer.reshape(new TableShape(List.of(VALUE), List.of()))).isTrue();
    bench.delete((Object) null);
    bench.commit();

    assertThat(bench.rows()).containsExactly(values((Object) null));
  }

  @ParameterizedTest
  @EnumSource(TableMode.class)
  void anotherTypeOrKeyNeedsACopyUnlessTheTableIsAHistory(TableMode mode) {
    bench.mode = mode;
    bench.start(SHAPE, row(1, "10"), row(2, "20"));
    TableShape retyped =
        new TableShape(
            List.of(new Column(1, "id", TEXT), new Column(2, "v", ID.type())), List.of(0));
    assertThat(bench.writer.reshape(retyped)).isEqualTo(mode == TableMode.HISTORY);
    bench.load(retyped, row("1", 10), row("3", 30));
    bench.update("1", 11);
    bench.commit();

    assertThat(bench.rows(List.of("id", "v")))
        .containsExactlyInAnyOrderElementsOf(
            switch (mode) {
              case MIRROR -> List.of(values("1", 11), values("3", 30));
              case SOFT_DELETE -> List.of(values("1", 11), values("2", 20), values("3", 30));
              case HISTORY ->
                  List.of(
                      values(null, null),
                      values(null, null),
                      values("1", 10),
                      values("3", 30),
                      values("1", 11));
            });
  }

  @Test
  void aCopyIntoMorePartitionsThanItsBufferSuitsMakesOneFileForEach() {
    bench.partitionBy = List.of("v");
    bench.start(
        SHAPE,
        IntStream.range(0, 30_000).mapToObj(id -> row(id, "p" + id % 50)).toArray(Object[][]::new));

    assertThat(bench.tasks()).hasSize(50);
    assertThat(bench.storedFiles()).hasSize(50);
    assertThat(new HashSet<>(bench.rows()))
        .hasSize(30_000)
        .allMatch(row -> row.get(1).equals("p" + (int) row.get(0) % 50));
  }

  @Test
  void aRowOfManyMegabytesReachesItsPartitionInTheMiddleOfACopy() {
    bench.partitionBy = List.of("truncate(10, id)");
    bench.start(SHAPE, row(1, "a"), row(11, "x".repeat(5 << 20)), row(12, "b"));

    Expression second = Expressions.greaterThan("id", 10);
    assertThat(TableFixture.all(IcebergGenerics.read(bench.table()).where(second).build()))
        .extracting(record -> record.get(1, String.class).length())
        .containsExactlyInAnyOrder(5 << 20, 1);
    assertThat(bench.rows(List.of("id"))).hasSize(3);
  }

  @Test
  void largeValuesBeyondOneBatchAreAllFilledIn() {
    String large = "x".repeat(1 << 20);
    bench.start(
        SHAPE, IntStream.range(0, 20).mapToObj(id -> row(id, large + id)).toArray(Object[][]::new));
    IntStream.range(0, 20).forEach(id -> bench.move(row(id, null), -1 - id, Unchanged.VALUE));
    bench.commit();

    assertThat(bench.rows().stream().map(row -> row.get(1).equals(large + (-1 - (int) row.get(0)))))
        .hasSize(20)
        .containsOnly(true);
  }

  @Test
  void anUntouchedValueWithNoOlderRowIsRefusedAndNothingIsPublished() {
    bench.start(SHAPE, row(1, "a"));
    bench.update(1, "b");
    bench.update(2, Unchanged.VALUE);

    assertThatThrownBy(bench::commit)
        .isInstanceOf(TableStateException.class)
        .hasMessageContaining("resync");
    assertThat(bench.rows()).containsExactly(values(1, "a"));
  }

  private static ByteBuffer bytes(int... values) {
    ByteBuffer buffer = ByteBuffer.allocate(values.length);
    Arrays.stream(values).forEach(value -> buffer.put((byte) value));
    return buffer.flip();
  }
}
