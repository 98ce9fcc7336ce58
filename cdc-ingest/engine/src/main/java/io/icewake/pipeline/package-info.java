/**
 * The loop that reads the log, fills the tables' inboxes, sends barriers and stores the checkpoint;
 * and its restart after a failure.
 */
@NullMarked
package io.icewake.pipeline;

import org.jspecify.annotations.NullMarked;
