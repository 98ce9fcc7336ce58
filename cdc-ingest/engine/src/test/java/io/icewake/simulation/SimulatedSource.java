package io.icewake.simulation;

import io.icewake.failure.LogGapException;
import io.icewake.failure.OutageException;
import io.icewake.source.Inventory;
import io.icewake.source.Log;
import io.icewake.source.LogEvent;
import io.icewake.source.Position;
import io.icewake.source.ScanException;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import io.icewake.source.View;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.LongConsumer;

/** One connection to the {@link Database}. */
final class SimulatedSource implements Source {
  private final Database database;
  private final Gate gate;
  private final Dice dice;
  private final Journal journal;
  private final LongConsumer acknowledged;
  private boolean connected = true;

  /** How much of the log had been read ahead when the connection was lost. */
  private int readAhead;

  SimulatedSource(
      Database database, Gate gate, Dice dice, Journal journal, LongConsumer acknowledged) {
    this.journal = journal;
    this.database = database;
    this.gate = gate;
    this.dice = dice;
    this.acknowledged = acknowledged;
  }

  boolean isConnected() {
    return connected;
  }

  @Override
  public Inventory inspect() {
    query("inspect");
    return inventory();
  }

  @Override
  public boolean claim() {
    query("claim");
    return database.claim(this);
  }

  @Override
  public Position establish() {
    query("establish");
    database.keepAfter(database.present().value());
    return database.present();
  }

  @Override
  public Inventory survey() {
    query("survey");
    Inventory inventory = inventory();
    inventory.tables().forEach(database::publish);
    return inventory;
  }

  @Override
  public Position heartbeat() {
    query("heartbeat");
    Position before = database.present();
    database.commit();
    return new Lsn(Lsn.of(before) + 1);
  }

  @Override
  public OptionalLong retainedLogBytes() {
    return OptionalLong.empty();
  }

  @Override
  public Log openLog(Position after) {
    query("open log");
    if (Lsn.of(after) < database.keptAfter()) {
      throw new LogGapException("The log after " + after.text() + " is gone");
    }
    return new Reader(Lsn.of(after));
  }

  @Override
  public SideLog holdLog() {
    throw new UnsupportedOperationException();
  }

  @Override
  public View openView() {
    query("open view");
    return new Snapshot(database.present());
  }

  @Override
  public TableDecoder decoder(SourceTable table) {
    return new SimulatedDecoder(database.table(table.name()), table.details().toJson());
  }

  @Override
  public Position position(String text) {
    return new Lsn(Long.parseLong(text));
  }

  @Override
  public List<String> teardown() {
    throw new UnsupportedOperationException();
  }

  @Override
  public void close() {
    if (connected) {
      connected = false;
      readAhead = database.events().size();
    }
  }

  private Inventory inventory() {
    List<SourceTable> tables =
        database.tables().stream().map(table -> table.last().definition().table()).toList();
    return new Inventory(tables, Map.of(), List.of(), Map.of());
  }

  private void query(String what) {
    pass(Call.QUERY, what);
  }

  private void pass(Call call, String subject) {
    Fault fault = gate.pass(call, subject);
    if (fault == Fault.COPY_INTERRUPTED) {
      throw new ScanException("DDL is waiting for it", true);
    }
    if (fault != null || !connected) {
      throw new OutageException(fault == null ? "The connection is closed" : fault.name());
    }
  }

  private final class Reader implements Log {
    private int next;

    Reader(long after) {
      List<LogEvent> events = database.events();
      for (int i = 0; i < events.size(); i++) {
        if (events.get(i) instanceof LogEvent.Commit commit && Lsn.of(commit.position()) <= after) {
          next = i + 1;
        }
      }
    }

    @Override
    public List<LogEvent> poll(Duration wait) {
      Fault fault = gate.pass(Call.POLL, "log");
      int waiting = (connected ? database.events().size() : readAhead) - next;
      if (fault != null || (!connected && waiting == 0)) {
        throw new OutageException(fault == null ? "The connection is closed" : fault.name());
      }
      int count = dice.chance(0.6) ? waiting : dice.between(0, waiting);
      next += count;
      return List.copyOf(database.events().subList(next - count, next));
    }

    @Override
    public void acknowledge(Position position) {
      acknowledged.accept(Lsn.of(position));
      if (connected) {
        database.keepAfter(Math.max(database.keptAfter(), Lsn.of(position)));
      }
    }

    @Override
    public void close() {}
  }

  private final class Snapshot implements View {
    private final Lsn position;

    Snapshot(Lsn position) {
      this.position = position;
    }

    @Override
    public Position position() {
      return position;
    }

    @Override
    public Scan scan(TableName name) {
      pass(Call.SCAN, name.table());
      Timeline table = database.table(name);
      Timeline.Step step = table.step(table.indexAt(position.value()));
      if (step.definition().silentChanges() != table.last().definition().silentChanges()) {
        throw new ScanException("it was rewritten after the view was taken", true);
      }
      table.copies().add(position.value());
      return new SimulatedScan(
          table,
          position.value(),
          dice.between(1, 3),
          () -> pass(Call.SCAN, name.table()),
          journal);
    }

    @Override
    public void close() {}
  }
}
