/** Loads a Kafka Connect plug-in, apart from icewake's own Debezium. */
@NullMarked
package io.icewake.plugin.loader;

import org.jspecify.annotations.NullMarked;
