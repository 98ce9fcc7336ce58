package io.icewake.source;

import io.icewake.writer.TableShape;

/**
 * A table as the source had it at one moment. It is stored with the mirror's rows, as JSON.
 *
 * @param id what {@link LogEvent}s call the table
 * @param shape the columns that the log carries, and the key
 * @param details what the source needs to decode the log and to notice silent changes later
 */
public record SourceTable(TableName name, String id, TableShape shape, String details) {}
