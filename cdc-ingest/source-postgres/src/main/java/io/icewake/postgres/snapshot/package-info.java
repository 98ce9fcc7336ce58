/** Reads tables as they were at one position of the WAL, in chunks, with COPY. */
@NullMarked
package io.icewake.postgres.snapshot;

import org.jspecify.annotations.NullMarked;
