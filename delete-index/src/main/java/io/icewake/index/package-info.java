/**
 * Chooses how the old row of a changed key is deleted, within a fixed amount of memory. Start at
 * {@link io.icewake.index.IndexBudget}, which opens a {@link io.icewake.index.TableIndex} per
 * table.
 */
@NullMarked
package io.icewake.index;

import org.jspecify.annotations.NullMarked;
