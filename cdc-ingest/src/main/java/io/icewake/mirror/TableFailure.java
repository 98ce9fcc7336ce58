package io.icewake.mirror;

import io.icewake.source.TableName;

/** A failure, in storage or in the catalog, while one table was being worked on. */
public final class TableFailure extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final transient TableName table;

  TableFailure(TableName table, RuntimeException cause) {
    super("Table " + table, cause);
    this.table = table;
  }

  public TableName table() {
    return table;
  }
}
