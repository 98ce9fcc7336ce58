package io.icewake.source;

/** A table's name as the source spells it. */
public record TableName(String schema, String table) {
  @Override
  public String toString() {
    return schema + "." + table;
  }
}
