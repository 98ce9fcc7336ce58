/**
 * The Kafka Connect sink. Each partition of one of Debezium's topics is one shard of an Iceberg
 * table, and its offset is stored with its rows.
 */
@NullMarked
package io.icewake.sink;

import org.jspecify.annotations.NullMarked;
