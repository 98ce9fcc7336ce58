package io.icewake.pipeline;

import io.icewake.apply.WriterSettings;
import io.icewake.concurrent.Workers;
import io.icewake.config.Settings;
import io.icewake.replication.PipelineSession;
import io.icewake.source.Source;
import java.time.Clock;
import java.util.function.Supplier;
import org.apache.iceberg.catalog.Catalog;

/**
 * Everything outside a pipeline, passed in so that a simulation can stand in for all of it.
 *
 * @param sources gives a new source for each attempt
 * @param workers gives new workers for each attempt
 */
public record PipelineContext(
    Settings settings,
    Catalog catalog,
    Supplier<Source> sources,
    Supplier<Workers> workers,
    Clock clock) {
  PipelineSession open(Source source, long epoch) {
    return new PipelineSession(
        settings,
        catalog,
        source,
        WriterSettings.writers(settings, catalog, epoch, clock),
        workers.get(),
        clock);
  }
}
