package io.icewake.monitor;

import io.icewake.status.StatusReport;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline's status and health at one moment.
 *
 * @param stepSeconds since the pipeline's loop last finished a step; null if it runs in another
 *     process
 */
public record StatusSample(StatusReport report, Health health, @Nullable Double stepSeconds) {}
