package io.icewake.simulation;

import static io.icewake.failure.StandardErrorCode.CATALOG_ACCESS_DENIED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.config.Settings;
import io.icewake.failure.SetupException;
import io.icewake.pipeline.Pipeline;
import io.icewake.source.Source;
import io.icewake.testing.SampleSettings;
import io.icewake.testing.SimulatedClock;
import io.icewake.writer.TableMode;
import java.time.Duration;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The log that is held for a history is given up only when it is gone, or of no more use. */
class HeldLogTest {
  private final SimulatedClock clock = new SimulatedClock();
  private final Trace trace = new Trace(line -> {});
  private final SeededRandom random = new SeededRandom(1);
  private final SimulatedDatabase database = new SimulatedDatabase(clock);
  private final Catalog catalog =
      new Metastore(new SimulatedStore(clock), trace).catalog(this::pass);
  private final SimulatedWorkers workers = new SimulatedWorkers(random);
  private TableWorkload history;
  private TableWorkload other;
  private boolean refusingFiles;
  private boolean refusingLogin;

  @BeforeEach
  void copyTheTables() {
    history = table("past", TableMode.HISTORY);
    other = table("well", TableMode.MIRROR);
    database.commit();
    runFor(20);
  }

  @Test
  void aFailedStartPastTheLimitIsNotTheLastAttempt() {
    suspendTheHistory();
    clock.advance(Duration.ofHours(7));

    try (Pipeline pipeline = start()) {
      refusingFiles = false;
      run(pipeline, 60);
    }

    assertThat(hasGap()).isFalse();
    assertThat(database.keptAfter()).isGreaterThan(database.position() - 100);
  }

  @Test
  void theLogIsFreedWhenTheLastAttemptFails() {
    suspendTheHistory();
    long heldAt = database.keptAfter();
    clock.advance(Duration.ofHours(7));

    runFor(60);
    assertThat(database.keptAfter()).isGreaterThan(heldAt);

    refusingFiles = false;
    runFor(60);
    assertThat(hasGap()).isTrue();
  }

  @Test
  void aRefusedLoginIsNotTakenForAPurgedLog() {
    suspendTheHistory();
    refusingFiles = false;
    refusingLogin = true;

    assertThatThrownBy(() -> runFor(60)).hasMessage("Access denied");
    runFor(60);

    assertThat(hasGap()).isFalse();
  }

  @Test
  void aTableThatRecoversAtAStartGetsTheUsualTimeForItsMetadata() {
    refusingFiles = true;
    try (Pipeline pipeline = start()) {
      change();
      run(pipeline, 20);
    }
    refusingFiles = false;

    try (Pipeline pipeline = start()) {
      assertThat(workers.timeouts()).contains(Duration.ofSeconds(2));
      run(pipeline, 20);
      workers.timeouts().clear();
      change();
      run(pipeline, 20);
    }

    assertThat(workers.timeouts()).containsOnly(Duration.ofSeconds(10));
  }

  private void suspendTheHistory() {
    refusingFiles = true;
    change();
    runFor(20);
    change();
    runFor(60);
  }

  private void change() {
    history.changeRows(3);
    other.changeRows(3);
    database.commit();
  }

  private boolean hasGap() {
    return catalog
        .loadTable(TableIdentifier.of(database.tables().iterator().next().name().schema(), "past"))
        .properties()
        .containsKey("icewake.last-gap");
  }

  private Fault pass(ExternalCall call, String subject) {
    if (refusingLogin && subject.equals("open log")) {
      refusingLogin = false;
      throw new SetupException(CATALOG_ACCESS_DENIED, "Access denied", "");
    }
    boolean refused = refusingFiles && call == ExternalCall.CREATE && subject.startsWith("past");
    return refused ? Fault.TABLE_REFUSED : null;
  }

  private TableWorkload table(String name, TableMode mode) {
    Scenario.Table plan = new Scenario.Table(name, mode, Scenario.Key.INTEGER, "", 3);
    return new TableWorkload(database, plan, random, trace);
  }

  private void runFor(int seconds) {
    try (Pipeline pipeline = start()) {
      run(pipeline, seconds);
    }
  }

  private void run(Pipeline pipeline, int seconds) {
    for (int step = 0; step < 4 * seconds; step++) {
      pipeline.step();
      workers.advance(1);
      clock.advance(Duration.ofMillis(250));
    }
  }

  private Pipeline start() {
    Settings settings = SampleSettings.of("", "tables: {'*.past': {mode: history}}");
    Source source = new SimulatedSource(database, this::pass, random, trace, lsn -> {});
    return SteppedPipeline.start(settings, catalog, source, workers, clock);
  }
}
