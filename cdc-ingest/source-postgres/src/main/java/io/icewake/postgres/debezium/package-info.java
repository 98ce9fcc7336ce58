/**
 * Reads the slot through Debezium's PostgreSQL connector, in the embedded engine.
 *
 * <p>The connector starts replication, decodes the log, marks transactions and confirms offsets.
 * icewake gives it its connections, has it treat every value as text, and listens to the driver's
 * stream for what it discards.
 */
@NullMarked
package io.icewake.postgres.debezium;

import org.jspecify.annotations.NullMarked;
