package io.icewake.postgres.decode;

import io.icewake.postgres.catalog.MissingValue;
import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.util.List;
import java.util.Optional;

/** The source's catalog as it is now. */
public interface LiveCatalog {
  /** The table with this OID; empty if it was dropped. */
  Optional<SourceTable> describe(long oid);

  /** The table of this name at some time after a transaction, if that takes no query. */
  default Optional<SourceTable> describedAfter(TableName name, long xid) {
    return Optional.empty();
  }

  /** The greatest column number that the table has given out. Far cheaper than a description. */
  int highestColumn(long oid);

  /** Whether this transaction, or one that got its id later, created the partition. */
  boolean isCreatedSince(long partition, long xid);

  /**
   * The transactions that attached a partition and each one above it; empty if it is no partition.
   * Far cheaper than a description.
   */
  List<Long> links(long partition);

  /** Those of some committed transactions that a query might not see yet. */
  List<Long> invisible(List<Long> xids);

  /** See {@link MissingValue#read}. */
  List<MissingValue> missingValues(long table, PgAttribute column, List<Long> leaves);
}
