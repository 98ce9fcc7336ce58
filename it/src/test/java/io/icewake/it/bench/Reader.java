package io.icewake.it.bench;

import io.icewake.it.bench.Digest.Dialect;
import io.icewake.it.rig.Engine;
import java.nio.file.Path;

/** Trino or Spark on one warehouse. */
record Reader(Engine.Session session, Dialect dialect) {
  static Reader trino(Path warehouse) {
    return new Reader(Engine.trino().onEmbeddedCatalog(warehouse), Dialect.TRINO);
  }

  static Reader spark(Path warehouse) {
    return new Reader(Engine.spark().onEmbeddedCatalog(warehouse), Dialect.SPARK);
  }

  void check(Shape shape, String table, Digest expected) {
    expected.check(
        dialect.name(), Digest.parse(session.sql(Digest.sql(shape, table, dialect)).values()));
  }

  /** Reads every value, does little with it, and gives metadata no chance to answer. */
  double scanSeconds(Shape shape, String table) {
    String values =
        shape.each(
            (column, kind) ->
                (switch (kind) {
                      case SERIAL, NUMBER -> "sum(%s)";
                      case UUID_KEY, STAGE, REMARK -> "sum(length(%s))";
                      case MONEY, MOMENT, FLAG -> "max(%s)";
                    })
                    .formatted(column));
    long start = System.nanoTime();
    session.sql("select " + values + " from " + table);
    return Numbers.secondsSince(start);
  }
}
