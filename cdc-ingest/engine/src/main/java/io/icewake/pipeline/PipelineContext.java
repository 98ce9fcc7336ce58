package io.icewake.pipeline;

import io.icewake.apply.WriterSettings;
import io.icewake.concurrent.Workers;
import io.icewake.config.Settings;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.RewriteWatch;
import io.icewake.source.Source;
import io.icewake.state.PipelineState;
import io.icewake.state.TableRenames;
import java.time.Clock;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.iceberg.catalog.Catalog;

/**
 * Everything outside a pipeline, passed in so that a simulation can stand in for all of it.
 *
 * @param settings as they are written, whatever the source has renamed
 * @param sources gives a new source for each attempt
 * @param workers gives new workers for each attempt
 */
public record PipelineContext(
    Settings settings,
    Catalog catalog,
    Function<Settings, Source> sources,
    Supplier<Workers> workers,
    Clock clock) {
  /** The settings as they apply to a state's tables. */
  Settings settings(PipelineState state) {
    return TableRenames.settings(settings, state);
  }

  PipelineSession open(Source source, PipelineState state) {
    return new PipelineSession(
        settings(state),
        catalog,
        source,
        WriterSettings.writers(settings, catalog, state.epoch(), clock),
        workers.get(),
        clock,
        new RewriteWatch());
  }
}
