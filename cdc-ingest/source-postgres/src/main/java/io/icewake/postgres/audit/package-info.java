/** Reads slices of tables as they are at present, and their digests, in short transactions. */
@NullMarked
package io.icewake.postgres.audit;

import org.jspecify.annotations.NullMarked;
