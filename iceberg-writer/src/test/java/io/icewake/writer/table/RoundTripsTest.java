package io.icewake.writer.table;

import static io.icewake.writer.table.TableFixture.SHAPE;
import static io.icewake.writer.table.TableFixture.row;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.DeleteStrategy;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** On a remote catalog or store, each of these calls is a round trip. */
class RoundTripsTest {
  private final TableFixture bench = new TableFixture();

  @BeforeEach
  void setUp() {
    bench.use(DeleteStrategy.POSITION, 2);
    bench.start(SHAPE, row(1, "a"), row(2, "a"), row(3, "a"));
    bench.update(1, "b");
    bench.commit();
    bench.catalog.calls.clear();
  }

  @AfterEach
  void close() {
    bench.close();
  }

  @Test
  void aCommitOfAnUpdateMakesTheDocumentedCalls() {
    bench.update(2, "b");
    bench.commit();

    assertThat(bench.catalog.calls)
        .containsExactlyInAnyOrder(
            "load table",
            "read json",
            "write parquet",
            "write parquet",
            "read avro",
            "write avro",
            "write avro",
            "write avro",
            "write manifest list",
            "write json",
            "commit table");
  }

  @Test
  void aLookAtAnIdleTableIsOneCall() {
    bench.writer.refresh();
    bench.catalog.calls.clear();

    bench.writer.refresh();

    assertThat(bench.catalog.calls).containsExactly("load table");
  }
}
