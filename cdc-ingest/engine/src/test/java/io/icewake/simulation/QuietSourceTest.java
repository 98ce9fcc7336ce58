package io.icewake.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.pipeline.Pipeline;
import io.icewake.source.Log;
import io.icewake.source.LogEvent;
import io.icewake.source.Position;
import io.icewake.source.Source;
import io.icewake.state.TableState;
import io.icewake.testing.SampleSettings;
import io.icewake.testing.SimulatedClock;
import io.icewake.writer.TableMode;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.apache.iceberg.catalog.Catalog;
import org.junit.jupiter.api.Test;

/** The clock moves only when a test moves it, and no timer comes due by itself. */
class QuietSourceTest {
  private static final int STEPS = 50;

  private final SimulatedClock clock = new SimulatedClock();
  private final Journal journal = new Journal(line -> {});
  private final Dice dice = new Dice(1);
  private final Database database = new Database(clock);
  private final Catalog catalog = new Metastore(new Store(clock), journal).catalog(Gate.OPEN);
  private final SimulatedWorkers workers = new SimulatedWorkers(dice);

  @Test
  void aCopyIsPublishedWithoutWaitingForTheNextSurvey() {
    createTable();
    try (Pipeline pipeline = start(source())) {
      run(pipeline);

      assertThat(pipeline.state().tables())
          .extracting(TableState::phase)
          .containsExactly(TableState.Phase.STREAMING);
    }
  }

  @Test
  void aLogThatOnlySaysWhereItStandsDoesNotLowerTheLag() {
    createTable();
    try (Pipeline pipeline = start(source())) {
      run(pipeline);
    }
    Instant stopped = clock.instant();
    clock.advance(Duration.ofHours(1));

    try (Pipeline pipeline = start(withStalledLog(source()))) {
      clock.advance(Duration.ofSeconds(30));
      run(pipeline);

      assertThat(pipeline.state().tables().get(0).figures().asOf()).isBeforeOrEqualTo(stopped);
    }
  }

  /** Its log gives the starting position with the present time, as MySQL's does, and no more. */
  private Source withStalledLog(Source source) {
    InvocationHandler handler =
        (proxy, method, arguments) ->
            method.getName().equals("openLog")
                ? new StalledLog((Position) arguments[0])
                : method.invoke(source, arguments);
    return (Source)
        Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {Source.class}, handler);
  }

  private final class StalledLog implements Log {
    private List<LogEvent> waiting;

    StalledLog(Position start) {
      waiting = List.of(new LogEvent.Commit(start, clock.millis() * 1000));
    }

    @Override
    public List<LogEvent> poll(Duration wait) {
      List<LogEvent> events = waiting;
      waiting = List.of();
      return events;
    }

    @Override
    public void acknowledge(Position position) {}

    @Override
    public void close() {}
  }

  private void createTable() {
    Scenario.Table plan = new Scenario.Table("t", TableMode.MIRROR, Scenario.Key.INTEGER, "", 3);
    new Application(database, plan, dice, journal);
    database.commit();
  }

  private void run(Pipeline pipeline) {
    for (int step = 0; step < STEPS; step++) {
      pipeline.step();
      workers.advance(1);
    }
  }

  private Source source() {
    return new SimulatedSource(database, Gate.OPEN, dice, journal, lsn -> {});
  }

  private Pipeline start(Source source) {
    return SteppedPipeline.start(SampleSettings.of("", ""), catalog, source, workers, clock);
  }
}
