package io.icewake.postgres.wal;

import io.debezium.connector.postgresql.connection.PostgresConnection;
import io.debezium.jdbc.JdbcConfiguration;
import io.debezium.relational.Column;
import io.debezium.relational.TableId;
import io.debezium.relational.Tables;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.util.ArrayList;
import java.util.List;

/**
 * An open connection, as Debezium takes one. It tells the decoder nothing of a table, since the
 * catalog may be ahead of the WAL.
 */
public final class BorrowedConnection extends PostgresConnection {
  private final Connection connection;

  public BorrowedConnection(Connection connection) {
    super(JdbcConfiguration.empty(), CONNECTION_GENERAL);
    this.connection = connection;
  }

  @Override
  public synchronized Connection connection(boolean executeOnConnect) {
    return connection;
  }

  @Override
  public List<Column> getTableColumnsForDecoder(TableId table, Tables.ColumnNameFilter filter) {
    return List.of();
  }

  /** No column has this name. With no name at all, the decoder would look for an index. */
  @Override
  public List<String> readPrimaryKeyNames(DatabaseMetaData metadata, TableId table) {
    return new ArrayList<>(List.of(""));
  }
}
