/**
 * The checks that need both the settings and the source or the catalog. None of them changes
 * anything.
 */
@NullMarked
package io.icewake.check;

import org.jspecify.annotations.NullMarked;
