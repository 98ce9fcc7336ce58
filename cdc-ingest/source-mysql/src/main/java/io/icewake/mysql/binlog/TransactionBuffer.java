package io.icewake.mysql.binlog;

import io.icewake.mysql.ddl.Effect;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.source.LogEvent;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * One transaction's changes, held until it is known to have committed. The log also has rows that
 * were rolled back, in whole or to a savepoint, and those of XA transactions that are only
 * prepared. Rows that do not fit a few megabytes are read from the server again after the commit,
 * so a large transaction needs no room on disk.
 */
final class TransactionBuffer implements RowsEventRouter.Target {
  private static final int HELD_BYTES = 4 << 20;
  private static final int EVENT_OVERHEAD = 200;

  private final BinlogPosition start;
  private final Set<Effect> effects = new LinkedHashSet<>();
  private final List<Effect> ordered = new ArrayList<>();
  private final List<Rows> held = new ArrayList<>();
  private long wantedBytes;

  /** The rows events so far, of any table. They are numbered from 0. */
  private int count;

  private final Map<String, Integer> savepoints = new HashMap<>();
  private final BitSet undone = new BitSet();

  private record Rows(int number, TableMapCache.MappedTable table, BinlogEvent event) {}

  /** Takes the file and offset after its GTID event. */
  TransactionBuffer(BinlogPosition start) {
    this.start = start;
  }

  /** Takes its next rows event. */
  void take(BinlogEvent rows, RowsEventRouter router) {
    router.route(rows, this);
    count++;
  }

  @Override
  public void add(List<Effect> ofStatement) {
    // A rename may do the same to a table twice, but many statements in a row may not pile up.
    if (effects.addAll(ofStatement)) {
      ordered.addAll(ofStatement);
    }
  }

  @Override
  public void add(TableMapCache.MappedTable table, BinlogEvent rows) {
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
      add(List.of(Effect.of(LogEvent.Notice.EVERY_TABLE, Effect.Sort.REWRITTEN, reason)));
    }
    undone.set(kept == null ? 0 : kept, count);
  }

  /** Undoes the rows. Those of a table without transactions are logged apart. */
  void rollBack() {
    undone.set(0, count);
  }

  /** Hands over the changes, as of a commit. */
  void publish(BinlogPosition end, long micros, EventSink sink, TransactionRereader rereader) {
    Publisher publisher = new Publisher(effects, end, micros, sink, new LoggedCascades());
    ordered.forEach(publisher::publish);
    if (!isHeld()) {
      rereader.read(start, count, undone, publisher);
    }
    for (Rows rows : held) {
      if (!undone.get(rows.number)) {
        publisher.add(rows.table, rows.event);
      }
    }
  }

  private boolean isHeld() {
    return wantedBytes <= HELD_BYTES;
  }

  private record Publisher(
      Set<Effect> published,
      BinlogPosition end,
      long micros,
      EventSink sink,
      LoggedCascades cascades)
      implements RowsEventRouter.Target {
    @Override
    public void add(List<Effect> effects) {
      effects.stream().filter(published::add).forEach(this::publish);
    }

    @Override
    public void add(TableMapCache.MappedTable table, BinlogEvent rows) {
      RowsEvents.read(table, rows.type(), rows.body(), micros, sink, cascades)
          .ifPresent(reason -> add(List.of(Effect.of(table.id(), Effect.Sort.REWRITTEN, reason))));
    }

    void publish(Effect effect) {
      if (effect.sort() == Effect.Sort.TRUNCATED) {
        sink.add(new LogEvent.Truncate(effect.table(), micros), EVENT_OVERHEAD);
      } else {
        String text = new Noticed(effect, end.withPrepared(null).text()).text();
        sink.add(
            new LogEvent.Notice(effect.table(), micros, text),
            EVENT_OVERHEAD + (long) text.length());
      }
    }
  }
}
