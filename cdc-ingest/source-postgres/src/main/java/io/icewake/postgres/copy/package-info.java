/** Reads tables as they were at one position of the log, in chunks, with COPY. */
@NullMarked
package io.icewake.postgres.copy;

import org.jspecify.annotations.NullMarked;
