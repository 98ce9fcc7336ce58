package io.icewake.postgres.decode;

import io.icewake.jdbc.SharedConnection;
import io.icewake.postgres.catalog.MissingValue;
import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresCatalog;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** The catalog as one table's decoder asks it, over a connection that others share. */
public final class QueriedCatalog implements LiveCatalog {
  private final SharedConnection connection;
  private final PostgresCatalog catalog;
  private final TableName name;
  private final BooleanSupplier isStandby;

  /** The settings for this name go on applying to the table, whatever it is renamed to. */
  public QueriedCatalog(
      SharedConnection connection,
      PostgresCatalog catalog,
      TableName name,
      BooleanSupplier isStandby) {
    this.isStandby = isStandby;
    this.connection = connection;
    this.catalog = catalog;
    this.name = name;
  }

  @Override
  public Optional<SourceTable> describe(long oid) {
    return ask(with -> catalog.describe(with, oid, name));
  }

  @Override
  public Optional<SourceTable> describedAfter(TableName table, long xid) {
    // A standby's snapshot does not list the transactions that are running.
    return isStandby.getAsBoolean() ? Optional.empty() : catalog.describedAfter(table, xid);
  }

  @Override
  public int highestColumn(long oid) {
    return ask(with -> PostgresCatalog.highestColumn(with, oid));
  }

  @Override
  public boolean isCreatedSince(long partition, long xid) {
    return ask(with -> PostgresCatalog.isCreatedSince(with, partition, xid));
  }

  @Override
  public List<Long> links(long partition) {
    return ask(with -> PostgresCatalog.links(with, partition));
  }

  @Override
  public List<Long> invisible(List<Long> xids) {
    return xids.isEmpty() ? xids : ask(with -> catalog.invisible(with, xids));
  }

  @Override
  public List<MissingValue> missingValues(long table, PgAttribute column, List<Long> leaves) {
    return ask(with -> MissingValue.read(with, table, column, leaves));
  }

  private <T> T ask(SharedConnection.Work<T> work) {
    return connection.call("describe " + name, work);
  }
}
