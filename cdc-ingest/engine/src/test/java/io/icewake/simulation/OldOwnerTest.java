package io.icewake.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.apply.WriterSettings;
import io.icewake.maintenance.MaintenanceScheduler;
import io.icewake.testing.SampleSettings;
import io.icewake.testing.SimulatedClock;
import io.icewake.writer.Column;
import io.icewake.writer.Load;
import io.icewake.writer.RowChange;
import io.icewake.writer.StaleWriterException;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import io.icewake.writer.TableShape;
import io.icewake.writer.TableWriter;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

/** Two writers that meet in ways too narrow for seeds to find often. */
class OldOwnerTest {
  private static final TableIdentifier NAME = TableIdentifier.of("shop", "items");
  private static final TableShape SHAPE =
      new TableShape(List.of(new Column(1, "id", Types.IntegerType.get())), List.of(0));

  private final SimulatedClock clock = new SimulatedClock();
  private final SimulatedStore store = new SimulatedStore(clock);
  private final Metastore metastore = new Metastore(store, new Trace(line -> {}));

  @Test
  void anOwnerThatWakesInsideACommitCannotPublishFilesThatWereSweptMeanwhile() {
    AtomicBoolean pauses = new AtomicBoolean();
    CallInterceptor interceptor =
        (call, subject) -> {
          if (call == ExternalCall.COMMIT && pauses.getAndSet(false)) {
            clock.advance(Duration.ofDays(2));
            try (TableWriter successor = open(2, CallInterceptor.OPEN)) {
              MaintenanceScheduler.runToEnd(successor, SampleSettings.of("", ""), true);
            }
          }
          return null;
        };
    try (TableWriter old = open(1, interceptor)) {
      copyOneRow(old);
      old.commit("1", Map.of());
      old.apply(new RowChange.Insert(new Object[] {2}), 0);
      pauses.set(true);

      assertThatThrownBy(() -> old.commit("2", Map.of())).isInstanceOf(StaleWriterException.class);
    }
    assertThat(rows()).containsExactly("[1]");
  }

  @Test
  void anOwnerThatWakesLeavesTheChunksThatItsSuccessorHasPublished() {
    try (TableWriter old = open(1, CallInterceptor.OPEN);
        TableWriter successor = open(2, CallInterceptor.OPEN)) {
      String chunk = copyOneRow(old);
      Load load = successor.load(SHAPE, clock.instant());
      assertThat(load.reuse(chunk, Map.of())).isTrue();
      load.finish();
      successor.commit("1", Map.of());

      old.apply(new RowChange.Truncate(), 0);
    }
    assertThat(rows()).containsExactly("[1]");
  }

  private TableWriter open(long epoch, CallInterceptor interceptor) {
    return WriterSettings.writers(
            SampleSettings.of("", ""), metastore.catalog(interceptor), epoch, clock)
        .open(NAME, new TableOptions("shop.items", TableMode.MIRROR, List.of(), Map.of()));
  }

  private String copyOneRow(TableWriter writer) {
    Load load = writer.load(SHAPE, clock.instant());
    try (Load.Part part = load.part(1 << 20)) {
      part.add(new Object[] {1});
      part.finish();
      String kept = load.keep().orElseThrow();
      load.finish();
      return kept;
    }
  }

  private List<String> rows() {
    return new SnapshotReader(store.io(CallInterceptor.OPEN))
        .read(metastore.table(NAME))
        .lines(TableMode.MIRROR);
  }
}
