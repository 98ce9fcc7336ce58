/** Puts a pipeline together from its settings, with the real source, catalog, threads and clock. */
@NullMarked
package io.icewake.launch;

import org.jspecify.annotations.NullMarked;
