/** Figures as people read them. */
@NullMarked
package io.icewake.text;

import org.jspecify.annotations.NullMarked;
