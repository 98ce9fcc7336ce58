/** Reads PostgreSQL's WAL with Debezium's pgoutput decoder, leaving values as text. */
@NullMarked
package io.icewake.postgres.wal;

import org.jspecify.annotations.NullMarked;
