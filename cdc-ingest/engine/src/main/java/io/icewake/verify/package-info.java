/**
 * Compares source and mirror by value, at one position of the log and in bounded memory. It reads
 * the mirror with Iceberg's own reader and applies changes in its own way, so that it shares no
 * fault with the writer. {@link io.icewake.verify.Verifier} is the way in.
 */
@NullMarked
package io.icewake.verify;

import org.jspecify.annotations.NullMarked;
