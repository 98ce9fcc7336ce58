package io.icewake.postgres.connection;

import io.icewake.failure.ErrorCode;

/** The codes that only PostgreSQL has. docs/errors.md gives the cause and the fix of each. */
public enum PostgresErrorCode implements ErrorCode {
  POSTGRES_TLS_FAILED,
  POSTGRES_IS_STANDBY,
  STANDBY_BEHIND,
  SYNCHRONOUS_STANDBY_CONFLICT,
  SLOT_UNUSABLE,
  SLOT_IN_USE,
  SLOT_UNCAPPED,
  PUBLICATION_INCOMPLETE,
  TABLE_NOT_PUBLISHED,
  REPLICA_IDENTITY_UNUSABLE,
  CHILD_TABLES_NOT_MIRRORED,
  GENERATED_COLUMNS_OMITTED,
  LOCAL_POSTGRES_FAILED
}
