package io.icewake.mysql.binlog;

import io.icewake.mysql.binlog.TableMapCache.MappedTable;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.source.SchemaChangeEvent;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One transaction's changes, held until it is known to have committed. The binlog also has rows
 * that were rolled back, in whole or to a savepoint, and those of XA transactions that are only
 * prepared. Rows that do not fit a few megabytes are read from the server again after the commit,
 * so a large transaction needs no room on disk.
 */
final class TransactionBuffer implements RowsEventRouter.Target {
  private static final int HELD_BYTES = 4 << 20;
  private static final int EVENT_OVERHEAD = 200;

  private final Set<TableEffect> effects = new LinkedHashSet<>();
  private final List<TableEffect> ordered = new ArrayList<>();
  private final List<Rows> held = new ArrayList<>();
  private BinlogPosition start;
  private long wantedBytes;

  /** The rows events so far, of any table. They are numbered from 0. */
  private int count;

  private final Map<String, Integer> savepoints = new HashMap<>();
  private final BitSet undone = new BitSet();

  private record Rows(int number, MappedTable table, BinlogEvent event) {}

  /** Takes the file and offset after its GTID event. */
  TransactionBuffer(BinlogPosition start) {
    this.start = start;
  }

  /** Empties it for the transaction that starts here. */
  void clear(BinlogPosition next) {
    start = next;
    effects.clear();
    ordered.clear();
    held.clear();
    savepoints.clear();
    undone.clear();
    wantedBytes = 0;
    count = 0;
  }

  /** Takes its next rows event. */
  void take(BinlogEvent rows, RowsEventRouter router) {
    router.route(rows, this);
    count++;
  }

  @Override
  public void add(List<TableEffect> ofStatement) {
    // A rename may do the same to a table twice, but many statements in a row may not pile up.
    if (effects.addAll(ofStatement)) {
      ordered.addAll(ofStatement);
    }
  }

  @Override
  public void add(MappedTable table, BinlogEvent rows) {
    wantedBytes += EVENT_OVERHEAD + rows.body().limit();
    if (isHeld()) {
      held.add(new Rows(count, table, rows));
    } else {
      held.clear();
    }
  }

  void savepoint(String name) {
    savepoints.put(name, count);
  }

  void rollBackTo(String name) {
    Integer kept = savepoints.get(name);
    if (kept == null) {
      String reason = "a transaction went back to a savepoint that the log does not have";
      rewrite(SchemaChangeEvent.EVERY_TABLE, reason);
    }
    undone.set(kept == null ? 0 : kept, count);
  }

  /** Undoes the rows. Those of a table without transactions are logged apart. */
  void rollBack() {
    undone.set(0, count);
  }

  /** Hands over the changes, as of a commit. */
  void publish(
      BinlogPosition end,
      long micros,
      EventSink sink,
      TransactionRereader rereader,
      RowValueSource values) {
    TransactionPublisher publisher =
        new TransactionPublisher(effects, end, micros, sink, new LoggedCascades(), start, values);
    ordered.forEach(publisher::publish);
    if (!isHeld()) {
      rereader.read(start, count, undone, publisher::target);
    }
    for (Rows rows : held) {
      if (!undone.get(rows.number)) {
        publisher.target(rows.number).add(rows.table, rows.event);
      }
    }
  }

  private boolean isHeld() {
    return wantedBytes <= HELD_BYTES;
  }
}
