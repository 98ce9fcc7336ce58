/** What the commands share. */
@NullMarked
package io.icewake.app;

import org.jspecify.annotations.NullMarked;
