/** Loads a Kafka Connect plug-in and runs its tasks, in place of a Connect worker. */
@NullMarked
package io.icewake.plugin.host;

import org.jspecify.annotations.NullMarked;
