package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.ID;
import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.VALUE;
import static io.icewake.writer.table.TableFixture.keyed;
import static io.icewake.writer.table.TableFixture.row;
import static io.icewake.writer.table.TableFixture.values;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.DeleteStrategy;
import io.icewake.writer.Column;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import java.util.List;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Rows that were stored under one shape, as a later shape finds them. */
class ReshapedRowsTest {
  private final TableFixture bench = new TableFixture();

  @AfterEach
  void close() {
    bench.close();
  }

  @Test
  void aColumnThatNoCommitPublishedLeavesNoValuesToALaterOne() {
    bench.start(SHAPE, row(1, "a"));
    bench.writer.reshape(keyed(ID, VALUE, new Column(3, "scratch", Types.StringType.get())));
    bench.update(1, "a", "dropped");
    bench.writer.reshape(SHAPE);
    bench.commit();

    bench.reopen(keyed(ID, VALUE, new Column(4, "note", Types.StringType.get())));
    bench.commit();

    assertThat(bench.rows()).containsExactly(values(1, "a", null));
  }

  @Test
  void aKeyGetsABloomFilterOnlyOnceItCannotWiden() {
    String filter = TableProperties.PARQUET_BLOOM_FILTER_COLUMN_ENABLED_PREFIX + "id";
    bench.use(DeleteStrategy.POSITION, 2);
    bench.start(SHAPE, row(1, "a"));
    assertThat(bench.table().properties()).doesNotContainKey(filter);

    bench.writer.reshape(keyed(new Column(1, "id", Types.LongType.get()), VALUE));
    bench.commit();
    assertThat(bench.table().properties()).containsEntry(filter, "true");
  }

  @Test
  void deletedRowsThatShareANewKeyLeaveOneRowUnderIt() {
    bench.mode = TableMode.SOFT_DELETE;
    bench.start(SHAPE, row(1, "a"), row(2, "b"), row(3, null), row(4, null));
    bench.insert(5, "a");
    bench.commit();

    bench.load(new TableShape(List.of(ID, VALUE), List.of(1)), row(2, "b"));
    bench.commit();
    bench.insert(6, "c");
    bench.commit();

    assertThat(bench.rows())
        .containsExactlyInAnyOrder(
            values(2, "b", false),
            values(3, null, true),
            values(4, null, true),
            values(5, "a", true),
            values(6, "c", false));
  }
}
