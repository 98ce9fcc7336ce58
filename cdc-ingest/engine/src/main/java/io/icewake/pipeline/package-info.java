/**
 * The loop that reads the log, cuts it at transaction ends, commits the tables and stores the
 * checkpoint; and its restart after a failure.
 */
@NullMarked
package io.icewake.pipeline;

import org.jspecify.annotations.NullMarked;
