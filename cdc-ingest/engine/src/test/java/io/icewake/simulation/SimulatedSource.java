package io.icewake.simulation;

import static io.icewake.failure.StandardErrorCode.SOURCE_LOG_GAP;
import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;
import static io.icewake.failure.StandardErrorCode.TABLE_BUSY;

import io.icewake.failure.LogGapException;
import io.icewake.failure.OutageException;
import io.icewake.source.ChangeStream;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.ScanException;
import io.icewake.source.SliceReader;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableDetails;
import io.icewake.source.TableName;
import io.icewake.testing.SampleRow;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.LongConsumer;

/** One connection to the {@link SimulatedDatabase}. */
final class SimulatedSource implements Source {
  private final SimulatedDatabase database;
  private final CallInterceptor interceptor;
  private final SeededRandom random;
  private final Trace trace;
  private final LongConsumer acknowledged;
  private boolean connected = true;

  /** How much of the log had been read ahead when the connection was lost. */
  private int readAhead;

  SimulatedSource(
      SimulatedDatabase database,
      CallInterceptor interceptor,
      SeededRandom random,
      Trace trace,
      LongConsumer acknowledged) {
    this.trace = trace;
    this.database = database;
    this.interceptor = interceptor;
    this.random = random;
    this.acknowledged = acknowledged;
  }

  boolean isConnected() {
    return connected;
  }

  @Override
  public DiscoveredTables inspect() {
    query("inspect");
    return inventory();
  }

  @Override
  public boolean claim() {
    query("claim");
    return database.claim(this);
  }

  @Override
  public LogPosition initializeLog() {
    query("establish");
    database.keepAfter(database.present().value());
    return database.present();
  }

  @Override
  public DiscoveredTables discoverTables() {
    query("survey");
    DiscoveredTables inventory = inventory();
    inventory.tables().forEach(database::publish);
    return inventory;
  }

  @Override
  public LogPosition heartbeat() {
    query("heartbeat");
    LogPosition before = database.present();
    database.commit();
    return new Lsn(Lsn.of(before) + 1);
  }

  @Override
  public OptionalLong retainedLogBytes() {
    return OptionalLong.empty();
  }

  @Override
  public ChangeStream openLog(LogPosition after) {
    query("open log");
    if (Lsn.of(after) < database.keptAfter()) {
      throw new LogGapException(SOURCE_LOG_GAP, "The log after " + after.text() + " is gone", "");
    }
    return new Reader(Lsn.of(after));
  }

  @Override
  public RetainedLog holdLog() {
    throw new UnsupportedOperationException();
  }

  @Override
  public SourceSnapshot openSnapshot() {
    query("open view");
    return new Snapshot(database.present());
  }

  @Override
  public TableDecoder decoder(SourceTable table) {
    return new SimulatedDecoder(database.table(table.name()), (SampleRow.Version) table.details());
  }

  @Override
  public Optional<SliceReader> sliceReader(SourceTable table) {
    return Optional.of(
        new SimulatedSliceReader(
            database.table(table.name()), table, () -> query("slice of " + table.name().table())));
  }

  @Override
  public TableDetails details(TableName table, String json) {
    return new SampleRow.Version(Integer.parseInt(json));
  }

  @Override
  public LogPosition position(String text) {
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

  private DiscoveredTables inventory() {
    List<SourceTable> tables =
        database.tables().stream().map(table -> table.last().definition().table()).toList();
    return new DiscoveredTables(tables, Map.of(), List.of(), Map.of());
  }

  private void query(String what) {
    pass(ExternalCall.QUERY, what);
  }

  private void pass(ExternalCall call, String subject) {
    Fault fault = interceptor.pass(call, subject);
    if (fault == Fault.COPY_INTERRUPTED) {
      throw new ScanException(TABLE_BUSY, "DDL is waiting for it", "", true);
    }
    if (fault != null || !connected) {
      throw new OutageException(
          SOURCE_UNAVAILABLE, fault == null ? "The connection is closed" : fault.name(), "");
    }
  }

  private final class Reader implements ChangeStream {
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
      Fault fault = interceptor.pass(ExternalCall.POLL, "log");
      int waiting = (connected ? database.events().size() : readAhead) - next;
      if (fault != null || (!connected && waiting == 0)) {
        throw new OutageException(
            SOURCE_UNAVAILABLE, fault == null ? "The connection is closed" : fault.name(), "");
      }
      int count = random.chance(0.6) ? waiting : random.between(0, waiting);
      next += count;
      return List.copyOf(database.events().subList(next - count, next));
    }

    @Override
    public void acknowledge(LogPosition position) {
      acknowledged.accept(Lsn.of(position));
      if (connected) {
        database.keepAfter(Math.max(database.keptAfter(), Lsn.of(position)));
      }
    }

    @Override
    public void close() {}
  }

  private final class Snapshot implements SourceSnapshot {
    private final Lsn position;

    Snapshot(Lsn position) {
      this.position = position;
    }

    @Override
    public LogPosition position() {
      return position;
    }

    @Override
    public Optional<Scan> scanIfSmall(TableName name, long maxBytes) {
      return maxBytes == Long.MAX_VALUE || random.chance(0.5)
          ? Optional.of(scan(name))
          : Optional.empty();
    }

    @Override
    public Scan scan(TableName name) {
      pass(ExternalCall.SCAN, name.table());
      TableHistory table = database.table(name);
      TableHistory.Step step = table.step(table.indexAt(position.value()));
      if (step.definition().silentChanges() != table.last().definition().silentChanges()) {
        throw new ScanException(TABLE_BUSY, "it was rewritten after the view was taken", "", true);
      }
      table.copies().add(position.value());
      return new SimulatedScan(step, random, () -> pass(ExternalCall.SCAN, name.table()), trace);
    }

    @Override
    public void close() {}
  }
}
