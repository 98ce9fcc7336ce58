/** Reads PostgreSQL's logical log with Debezium's pgoutput decoder, leaving values as text. */
@NullMarked
package io.icewake.postgres.log;

import org.jspecify.annotations.NullMarked;
