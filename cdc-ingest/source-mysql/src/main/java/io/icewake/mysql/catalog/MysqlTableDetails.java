package io.icewake.mysql.catalog;

import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDetails;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is stored with a mirror's rows. Each table thus has the definition that was in force at its
 * own position, and no history of the others is needed to read on.
 *
 * @param asOf a position up to which the definition has every change; once it is lost, that of the
 *     last change
 * @param reason why it is lost; else empty
 * @param added the columns that statements have added since it was lost; may be null for none
 * @param ancestry null where it was not read, as in format 1
 */
public record MysqlTableDetails(
    TableDefinition definition,
    State state,
    String asOf,
    String reason,
    @Nullable List<String> added,
    @Nullable ForeignKeyGraph ancestry)
    implements TableDetails {

  /** The stored {@link #reason} that tells another table from a changed one. */
  public static final String REPLACED = "another table has taken its name";

  /** How far a definition can be trusted. */
  public enum State {
    KNOWN,
    /** Known, but the table has left its name, and its events still come under the old id. */
    RENAMED,
    /** The table was dropped, or renamed away in a way that is not followed. */
    GONE,
    /** The table has changed in a way that could not be followed. */
    LOST
  }

  public static MysqlTableDetails known(TableDefinition definition, String asOf) {
    return new MysqlTableDetails(definition, State.KNOWN, asOf, "", null, null);
  }

  public static MysqlTableDetails of(SourceTable table) {
    return (MysqlTableDetails) table.details();
  }

  @Override
  public String toJson() {
    return Json.write(this);
  }

  /** Each poll gives its own {@link #asOf}. */
  @Override
  @SuppressWarnings("ReferenceEquality")
  public boolean isSameReading(TableDetails other) {
    return other instanceof MysqlTableDetails mysql && definition == mysql.definition;
  }

  /** The ids of the tables whose changes can cascade to this one. */
  public Set<String> ancestors() {
    return ancestry == null ? Set.of() : ancestry.parents();
  }

  public MysqlTableDetails with(@Nullable ForeignKeyGraph keys) {
    return new MysqlTableDetails(definition, state, asOf, reason, added, keys);
  }

  public List<String> addedColumns() {
    return added == null ? List.of() : added;
  }

  /** See {@link TableDefinition#numberedLike}. */
  public MysqlTableDetails numberedLike(MysqlTableDetails earlier) {
    return known(definition.numberedLike(earlier.definition), asOf).with(ancestry);
  }

  /** Whether the definition is that of the table's next rows. */
  public boolean describesRows() {
    return state == State.KNOWN || state == State.RENAMED;
  }

  /** For one that {@link #describesRows}, after a change that was followed. */
  public MysqlTableDetails redefined(TableDefinition next, String position) {
    return new MysqlTableDetails(next, state, position, "", null, ancestry);
  }

  /** After the table has left the name that its id stands for, or has come to have it. */
  public MysqlTableDetails renamed(boolean hasItsName, String position) {
    State next = hasItsName ? State.KNOWN : State.RENAMED;
    return describesRows()
        ? new MysqlTableDetails(definition, next, position, "", null, ancestry)
        : this;
  }

  public MysqlTableDetails gone(String position) {
    return new MysqlTableDetails(definition, State.GONE, position, "", null, null);
  }

  /** After a change that could not be followed, and that added these columns. */
  public MysqlTableDetails lost(String why, String position, List<String> columns) {
    List<String> all = Stream.concat(addedColumns().stream(), columns.stream()).toList();
    return new MysqlTableDetails(definition, State.LOST, position, why, all, null);
  }

  public SourceTable table(TableName name, String id) {
    return new SourceTable(name, id, definition.shape(), this);
  }
}
