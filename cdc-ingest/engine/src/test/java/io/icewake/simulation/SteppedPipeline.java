package io.icewake.simulation;

import io.icewake.concurrent.Workers;
import io.icewake.config.Settings;
import io.icewake.pipeline.Pipeline;
import io.icewake.pipeline.Surroundings;
import io.icewake.source.Source;
import io.icewake.state.Lease;
import io.icewake.state.Owner;
import io.icewake.state.StateTable;
import java.time.Clock;
import org.apache.iceberg.catalog.Catalog;

/** Starts a pipeline with no runner around it, for a test that takes each step itself. */
final class SteppedPipeline {
  private SteppedPipeline() {}

  static Pipeline start(
      Settings settings, Catalog catalog, Source source, Workers workers, Clock clock) {
    Owner self = new Owner("d", "d", 1, clock.instant(), clock.instant(), null);
    return Pipeline.start(
        new Surroundings(settings, catalog, () -> source, () -> workers, clock),
        source,
        new Lease(new StateTable(catalog, settings.name()), self, clock),
        false);
  }
}
