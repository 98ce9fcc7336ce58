package io.icewake.mysql.types;

/** The families of column types. */
public enum TypeKind {
  /** Its size is in bytes. */
  INTEGER,
  DECIMAL,
  FLOAT,
  DOUBLE,
  BIT,
  YEAR,
  DATE,
  DATETIME,
  TIMESTAMP,
  TIME,
  CHAR,
  VARCHAR,
  /** Its size is in bytes, where that of the two before is in characters. */
  TEXT,
  BINARY,
  /** Also the BLOB types. */
  VARBINARY,
  ENUM,
  SET,
  JSON,
  GEOMETRY,
  VECTOR,
  UUID,
  INET4,
  INET6;

  public boolean isCharOrVarchar() {
    return this == CHAR || this == VARCHAR;
  }
}
