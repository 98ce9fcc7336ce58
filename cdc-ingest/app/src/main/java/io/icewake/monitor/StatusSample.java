package io.icewake.monitor;

import io.icewake.status.StatusReport;
import org.jspecify.annotations.Nullable;

/**
 * One look at a pipeline.
 *
 * @param stepSeconds since the pipeline's loop last turned; null if it runs in another process
 */
public record StatusSample(StatusReport report, Health health, @Nullable Double stepSeconds) {}
