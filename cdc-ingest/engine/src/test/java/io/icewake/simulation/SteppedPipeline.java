package io.icewake.simulation;

import io.icewake.concurrent.Workers;
import io.icewake.config.Settings;
import io.icewake.pipeline.Pipeline;
import io.icewake.pipeline.PipelineContext;
import io.icewake.source.Source;
import io.icewake.state.PipelineLease;
import io.icewake.state.PipelineOwner;
import io.icewake.state.StateTable;
import java.time.Clock;
import org.apache.iceberg.catalog.Catalog;

/** Starts a pipeline with no runner around it, for a test that takes each step itself. */
final class SteppedPipeline {
  private SteppedPipeline() {}

  static Pipeline start(
      Settings settings, Catalog catalog, Source source, Workers workers, Clock clock) {
    PipelineOwner self = new PipelineOwner("d", "d", 1, clock.instant(), clock.instant(), null);
    return Pipeline.start(
        new PipelineContext(settings, catalog, unused -> source, () -> workers, clock),
        settings,
        source,
        new PipelineLease(new StateTable(catalog, settings.name()), self, clock),
        false);
  }
}
