package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.ID;
import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.VALUE;
import static io.icewake.writer.table.TableFixture.finish;
import static io.icewake.writer.table.TableFixture.keyed;
import static io.icewake.writer.table.TableFixture.row;
import static io.icewake.writer.table.TableFixture.values;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.DeleteStrategy;
import io.icewake.writer.Column;
import io.icewake.writer.Slice;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Replacing and reading a slice. {@link ModelRepairs} covers the rows in every mode and key. */
class SliceReplacementTest {
  private static final Instant NOW = Instant.ofEpochSecond(1);

  private final TableFixture bench = new TableFixture();

  @AfterEach
  void close() {
    bench.close();
  }

  @ParameterizedTest
  @EnumSource
  void equalRowsLeaveNoChangeAndNoFileAndValuesCompareByBits(TableMode mode) {
    bench.mode = mode;
    Type text = Types.StringType.get();
    TableShape shape =
        keyed(
            ID,
            new Column(2, "d", Types.DoubleType.get()),
            new Column(3, "l", Types.ListType.ofOptional(1, Types.FloatType.get())),
            new Column(4, "m", Types.MapType.ofOptional(1, 2, text, text)),
            new Column(5, "n", Types.DecimalType.of(30, 2)),
            new Column(6, "t", text));
    BigDecimal small = new BigDecimal("-1.50");
    Object[] one = row(1, Double.NaN, List.of(Float.NaN), Map.of("a", "1", "b", "2"), small, "");
    Object[] two = row(2, 0.0, List.of(0f), Map.of(), null, "é".repeat(12_000));
    Object[] three = row(3, 0.0, List.of(0f), null, null, "x".repeat(20_000));
    bench.start(shape, one, two, three);
    List<String> files = bench.storedFiles();

    assertThat(replace(Slice.all(), three, two, one)).hasValue(0);
    assertThat(bench.writer.hasChanges()).isFalse();
    assertThat(bench.storedFiles()).containsExactlyInAnyOrderElementsOf(files);

    one[3] = Map.of("a", "2", "b", "1");
    two[1] = -0.0;
    three[2] = List.of(-0f);
    assertThat(replace(Slice.all(), one, two, three)).hasValue(3);
    assertThat(bench.scan(Slice.all()))
        .containsExactlyInAnyOrder(values(one), values(two), values(three));
  }

  @ParameterizedTest
  @EnumSource
  void theCostFollowsTheSlice(TableMode mode) {
    bench.mode = mode;
    bench.options = bench.options.withSizes(1 << 20, 64 << 10);
    Random random = new Random(1);
    bench.start(
        SHAPE,
        IntStream.range(0, 200_000)
            .mapToObj(id -> row(id, Long.toHexString(random.nextLong())))
            .toArray(Object[][]::new));
    Slice slice =
        Slice.anyOf(
            List.of(
                new Slice.Range(List.of(1), List.of(500), List.of(600)),
                new Slice.Values(List.of(1), Set.of(List.of(700)))));
    // A history reads each file once, to find where its present rows begin.
    assertThat(bench.scan(slice)).hasSize(101);
    long tableBytes = bench.tasks().stream().mapToLong(task -> task.file().fileSizeInBytes()).sum();
    bench.catalog.reads.clear();
    bench.catalog.io.reset();

    assertThat(replace(slice, row(500, "new"), row(9000, "outside"))).hasValue(101);

    assertThat(bench.catalog.reads.stream().filter(name -> name.endsWith(".parquet")).distinct())
        .hasSize(1);
    assertThat(bench.catalog.io.bytes).hasValueLessThan(tableBytes);
    assertThat(bench.scan(slice)).containsExactly(values(500, "new"));
  }

  @Test
  void aSliceLargerThanTheSortsMemoryIsRemovedWithNoLookUp() {
    bench.start(
        SHAPE, IntStream.range(0, 300_000).mapToObj(id -> row(id, "v")).toArray(Object[][]::new));

    assertThat(replace(new Slice.Range(List.of(1), List.of(2), List.of()))).hasValue(299_998);
    bench.commit();

    assertThat(bench.writer.stats().indexMisses() + bench.writer.stats().indexHits()).isZero();
    assertThat(bench.rows()).containsExactlyInAnyOrder(values(0, "v"), values(1, "v"));
  }

  @Test
  void aKeyThatIsStoredTwiceIsScannedTwiceAndOnlyACopyMendsIt() {
    bench.start(SHAPE, row(1, "a"), row(1, "b"), row(2, "c"), row(3, "d"));

    assertThat(bench.scan(Slice.all())).hasSize(4).contains(values(1, "a"), values(1, "b"));
    assertThat(replace(Slice.all(), row(1, "a"))).isEmpty();
    assertThat(bench.writer.hasChanges()).isFalse();

    assertThat(finish(bench.writer.load(SHAPE, NOW), row(1, "a"), row(2, "c"), row(3, "d")))
        .isEqualTo(-1);
    assertThat(bench.commitAndReadFeed()).containsExactly("DELETE [1, b]");
  }

  @Test
  void aHistoryThatHasLostRowsOrHasThemInAnOldTypeCannotTell() {
    bench.mode = TableMode.HISTORY;
    bench.start(SHAPE, row(1, "1"), row(2, "2"));
    bench.reopen(keyed(ID, new Column(2, "v", Types.IntegerType.get())));
    Slice byValue = new Slice.Values(List.of(2), Set.of(List.of(1)));
    assertThat(bench.writer.scan(byValue, row -> {})).isFalse();
    assertThat(replace(Slice.all())).isEmpty();

    bench.reopen(SHAPE);
    new OtherEngine(bench).delete(row -> row.getField("id").equals(1));
    assertThat(bench.writer.scan(Slice.all(), row -> {})).isFalse();
    assertThat(replace(Slice.all())).isEmpty();
    assertThat(bench.writer.hasChanges()).isFalse();
  }

  @ParameterizedTest
  @EnumSource
  void aGapIsMarkedWhereThePastIsKeptAndEndsNoRow(TableMode mode) {
    bench.mode = mode;
    bench.start(SHAPE, row(1, "a"));

    bench.writer.markGap(NOW);
    assertThat(bench.writer.hasChanges()).isEqualTo(mode != TableMode.MIRROR);
    bench.commit();

    assertThat(bench.table().properties().get("icewake.last-gap"))
        .isEqualTo(mode == TableMode.MIRROR ? null : NOW.toString());
    assertThat(bench.scan(Slice.all())).containsExactly(values(1, "a"));
  }

  @ParameterizedTest
  @CsvSource({"MIRROR,2", "SOFT_DELETE,3", "HISTORY,2", "HISTORY,3"})
  void aFillReachesEveryRowAndRepeatsNoEventInTheFeed(TableMode mode, int format) {
    bench.mode = mode;
    bench.use(DeleteStrategy.ADAPTIVE, format);
    bench.start(SHAPE, row(1, "a"), row(2, "b"));
    bench.delete(2, null);
    bench.commit();

    bench.insert(3, "c");
    bench.writer.reshape(keyed(ID, VALUE, new Column(3, "x", Types.LongType.get())));
    bench.writer.fill(Map.of(3, 7L));
    bench.insert(4, "d", null);
    List<String> feed = bench.commitAndReadFeed();

    List<String> starts = feed.stream().map(line -> line.substring(0, 9)).toList();
    if (mode == TableMode.HISTORY) {
      assertThat(starts).containsExactly("INSERT [3", "INSERT [4");
      assertThat(bench.events("x").stream().map(event -> event.get(1)))
          .containsExactly(7L, 7L, null, 7L, null);
    } else {
      assertThat(starts)
          .contains("UPDATE [1", "INSERT [3", "INSERT [4")
          .hasSize(mode == TableMode.MIRROR ? 3 : 4);
      assertThat(bench.rows(List.of("id", "x")))
          .contains(values(1, 7L), values(3, 7L), values(4, null));
    }
  }

  private OptionalLong replace(Slice slice, Object[]... rows) {
    return bench.writer.replace(slice, Slice.none(), Arrays.asList(rows), NOW);
  }
}
