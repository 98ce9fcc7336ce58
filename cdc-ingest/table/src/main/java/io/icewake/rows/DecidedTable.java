package io.icewake.rows;

import io.icewake.source.SourceTable;

/** A source table at one moment, with what the column policy has decided for its columns. */
public record DecidedTable(SourceTable table, ColumnDecisions decisions) {}
