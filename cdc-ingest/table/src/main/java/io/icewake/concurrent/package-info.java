/** Threads and timers, passed in so that a simulation can stand in for them. */
@NullMarked
package io.icewake.concurrent;

import org.jspecify.annotations.NullMarked;
