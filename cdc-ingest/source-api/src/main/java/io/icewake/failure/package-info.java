/** The kinds of failure that are not bugs, each with its own exit code. */
@NullMarked
package io.icewake.failure;

import org.jspecify.annotations.NullMarked;
