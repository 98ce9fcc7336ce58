/** Finds stored rows by key, in batches and in bounded memory. */
@NullMarked
package io.icewake.writer.lookup;

import org.jspecify.annotations.NullMarked;
