/**
 * Reads the slot through Debezium's PostgreSQL connector, in the embedded engine.
 *
 * <p>The connector's streaming source drives the stream, makes a record of each change, keeps the
 * offsets and confirms them. It does so over icewake's replication connection, since its own
 * discards what a Relation message says of types and keys, asks today's catalog instead, stops at
 * columns that differ only by case, and creates a slot that is missing.
 */
@NullMarked
package io.icewake.postgres.debezium;

import org.jspecify.annotations.NullMarked;
