package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.row;
import static io.icewake.writer.table.TableFixture.values;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.DeleteStrategy;
import io.icewake.writer.Column;
import io.icewake.writer.Conversion;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConversionTest {
  private static final Type INT = Types.IntegerType.get();
  private static final Type TEXT = Types.StringType.get();

  private final TableFixture bench = new TableFixture();

  @AfterEach
  void close() {
    bench.close();
  }

  @ParameterizedTest
  @CsvSource({"MIRROR,2", "MIRROR,3", "SOFT_DELETE,2", "HISTORY,2"})
  void aPartitionedKeyChangesItsTypeInTheMiddleOfACommit(TableMode mode, int format) {
    bench.mode = mode;
    bench.partitionBy = List.of("bucket(2, id)");
    bench.use(DeleteStrategy.MIXED, format);
    bench.start(TableFixture.SHAPE, row(1, "a"), row(2, "b"), row(3, "c"));
    bench.delete(3, null);
    bench.commit();
    bench.update(2, "B");

    bench.writer.convert(List.of(new Conversion(1, INT, TEXT, id -> "#" + id)), false);
    TableShape shape = TableFixture.keyed(new Column(1, "id", TEXT), TableFixture.VALUE);
    assertThat(bench.writer.reshape(shape)).isTrue();
    bench.update("#1", "A");
    bench.commit();
    bench.reopen(shape);
    bench.update("#2", "C");
    bench.commit();

    assertThat(bench.table().schema().findField("id_old")).isNull();
    assertThat(bench.table().spec().fields().get(0).sourceId())
        .isEqualTo(bench.table().schema().findField("id").fieldId());
    assertThat(bench.rows(List.of("id", "v")))
        .map(row -> row.get(0) + "=" + row.get(1))
        .containsExactlyInAnyOrder(
            switch (mode) {
              case MIRROR -> new String[] {"#1=A", "#2=C"};
              case SOFT_DELETE -> new String[] {"#1=A", "#2=C", "#3=c"};
              case HISTORY ->
                  new String[] {"#1=a", "#2=b", "#3=c", "#3=null", "#2=B", "#1=A", "#2=C"};
            });
  }

  @Test
  void keysOfASoftDeleteTableThatFallTogetherLeaveOneRowAndTheLiveOneWins() {
    bench.mode = TableMode.SOFT_DELETE;
    TableShape shape = TableFixture.keyed(new Column(1, "id", TEXT), TableFixture.VALUE);
    bench.start(shape, row("a ", "old"), row("a  ", "live"), row("b ", "x"), row("b  ", "x"));
    Stream.of("a ", "b ", "b  ").forEach(key -> bench.delete(key, null));
    bench.commit();

    bench.writer.convert(List.of(new Conversion(1, TEXT, TEXT, id -> id.toString().trim())), false);
    bench.commit();

    assertThat(bench.rows())
        .containsExactlyInAnyOrder(values("a", "live", false), values("b", "x", true));
  }

  @Test
  void aConversionThatWouldLoseAValueOrChangeNoneWritesNothing() {
    bench.start(TableFixture.SHAPE, row(1, "7"), row(2, "b"));
    Set<String> files = bench.namedFiles();

    bench.writer.convert(
        List.of(
            new Conversion(1, INT, INT, id -> id),
            new Conversion(2, TEXT, INT, v -> v.equals("7") ? 7 : null)),
        false);
    bench.commit();

    assertThat(bench.namedFiles()).isEqualTo(files);
    assertThat(bench.rows()).containsExactlyInAnyOrder(values(1, "7"), values(2, "b"));
  }

  @Test
  void listsOfListsAreStoredAndAddedLater() {
    Type matrix = Types.ListType.ofOptional(1, Types.ListType.ofOptional(2, INT));
    List<List<Integer>> cells = List.of(List.of(1, 2), List.of(3, 4));
    bench.start(TableFixture.keyed(TableFixture.ID, new Column(2, "a", matrix)), row(1, cells));
    bench.reopen(
        TableFixture.keyed(
            TableFixture.ID, new Column(2, "a", matrix), new Column(3, "b", matrix)));
    bench.insert(2, List.of(), cells);
    bench.commit();
    bench.maintain(true);

    assertThat(bench.rows())
        .containsExactlyInAnyOrder(values(1, cells, null), values(2, List.of(), cells));
  }
}
