/**
 * Debezium's change events, as Kafka Connect records, turned into the writer's shapes and changes.
 * It knows Debezium's names but none of its classes, so it serves any version and any converter
 * that keeps schemas.
 */
@NullMarked
package io.icewake.connect;

import org.jspecify.annotations.NullMarked;
