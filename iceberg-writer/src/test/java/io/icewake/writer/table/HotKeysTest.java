package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.VALUE;
import static io.icewake.writer.table.TableFixture.keyed;
import static io.icewake.writer.table.TableFixture.row;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.WriterStats;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HotKeysTest {
  @ParameterizedTest
  @CsvSource({"MIRROR,true", "MIRROR,false", "SOFT_DELETE,true"})
  void aKeyIsNoLongerListedOnceItsRowIsGone(TableMode mode, boolean text) {
    IntFunction<Object> key = id -> text ? Integer.toString(id) : (Object) id;
    TableShape shape =
        keyed(new Column(1, "id", text ? Types.StringType.get() : Types.IntegerType.get()), VALUE);
    try (TableFixture bench = new TableFixture()) {
      bench.mode = mode;
      bench.start(shape);
      heat(bench, key);
      assertThat(hotKeys(bench)).containsExactlyInAnyOrder("1", "2", "3");

      bench.delete(key.apply(1), null);
      bench.move(row(key.apply(2), null), key.apply(9), "moved");
      assertThat(hotKeys(bench)).containsExactly("3");

      bench.writer.apply(new RowChange.Truncate(), 0);
      assertThat(hotKeys(bench)).isEmpty();

      heat(bench, key);
      assertThat(hotKeys(bench)).hasSize(3);
      bench.load(shape);
      assertThat(hotKeys(bench)).isEmpty();
    }
  }

  private static void heat(TableFixture bench, IntFunction<Object> key) {
    for (int change = 0; change < 90; change++) {
      bench.update(key.apply(1 + change % 3), "v" + change);
    }
  }

  private static List<String> hotKeys(TableFixture bench) {
    bench.commit();
    return bench.writer.stats().hotKeys().stream().map(WriterStats.HotKey::key).toList();
  }
}
