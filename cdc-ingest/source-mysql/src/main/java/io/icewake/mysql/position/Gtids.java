package io.icewake.mysql.position;

/** The transactions that a server has done. Immutable; {@code toString} is the server's syntax. */
public sealed interface Gtids permits MysqlGtids, MariadbGtids {
  /** Rises with each transaction, and is the same on every server that has just these. */
  long count();

  boolean has(Gtid transaction);

  /** Whether these are all of some others of the same kind, and perhaps more. */
  boolean covers(Gtids others);

  Gtids plus(Gtid transaction);
}
