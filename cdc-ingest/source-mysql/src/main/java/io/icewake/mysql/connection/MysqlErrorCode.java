package io.icewake.mysql.connection;

import io.icewake.failure.ErrorCode;

/** The codes that only this source uses. docs/errors.md gives the cause and the fix of each. */
public enum MysqlErrorCode implements ErrorCode {
  BINLOG_DAMAGED,
  BINLOG_EVENT_UNKNOWN,
  BINLOG_NOT_DURABLE,
  BINLOG_RETENTION_UNSAFE,
  GTID_OUT_OF_ORDER,
  MYSQL_TABLE_DAMAGED,
  MYSQL_TLS_FAILED,
  VERSIONED_BY_TRANSACTION
}
