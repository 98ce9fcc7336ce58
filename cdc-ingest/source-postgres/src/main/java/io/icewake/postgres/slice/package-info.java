/** A {@link io.icewake.writer.Slice} as a condition in SQL. */
@NullMarked
package io.icewake.postgres.slice;

import org.jspecify.annotations.NullMarked;
