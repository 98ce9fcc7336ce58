package io.icewake.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A few seeds for the core suite. They follow those that {@link SimulationIT} runs. */
@Tag("core")
class ShortSimulationIT {
  @Test
  void everySnapshotIsATrueStateUnderRandomFaults() {
    SimulationBatch batch =
        SimulationBatch.of(301, 60, seed -> SimulationBatch.runSeed(seed, line -> {}));

    assertThat(batch.failures())
        .as("seeds that failed (watch one with `bin/simulate 1 SEED`)")
        .isEmpty();
  }
}
