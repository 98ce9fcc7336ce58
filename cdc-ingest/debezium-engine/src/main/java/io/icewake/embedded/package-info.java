/**
 * Runs a connector in {@link io.debezium.engine.DebeziumEngine}, with its offsets and its schema
 * history in the pipeline's checkpoint.
 */
@NullMarked
package io.icewake.embedded;

import org.jspecify.annotations.NullMarked;
