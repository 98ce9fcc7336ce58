package io.icewake.source;

import io.icewake.writer.TableShape;
import java.util.HashSet;
import java.util.Set;

/**
 * A table as the source had it at one moment. It is stored with the mirror's rows, as JSON.
 *
 * @param id what {@link LogEvent}s call the table
 * @param shape the columns that the log carries, and the key
 */
public record SourceTable(TableName name, String id, TableShape shape, TableDetails details) {

  /** The ids of the columns that a mirror of some shape does not store as they are. */
  public Set<Integer> columnsMissingIn(TableShape stored) {
    Set<Integer> hidden = new HashSet<>();
    shape.columns().forEach(column -> hidden.add(column.id()));
    stored.columns().forEach(column -> hidden.remove(column.id()));
    return hidden;
  }
}
