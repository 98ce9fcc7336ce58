package io.icewake.spool;

import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.writer.scratch.ScratchFile;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** A queue of one table's events and the commits that end them, as long as the disk allows. */
public final class EventSpool implements AutoCloseable {
  private final String tableId;
  private final Function<String, LogPosition> positions;
  private final ScratchFile file = new ScratchFile();
  private final DataOutputStream out = new DataOutputStream(file);
  private DataInputStream in = new DataInputStream(file.reader());
  private final EventCodec codec;
  private final Map<Long, SchemaChangeEvent> schemaChanges = new LinkedHashMap<>();
  private long added;
  private long taken;

  public EventSpool(String tableId, Function<String, LogPosition> positions) {
    this.tableId = tableId;
    this.positions = positions;
    codec = new EventCodec(positions);
  }

  public void add(LogEvent event) {
    try {
      codec.write(event, out);
      added++;
      if (event instanceof SchemaChangeEvent notice) {
        schemaChanges.put(added, notice);
      }
    } catch (IOException e) {
      throw failed(e);
    }
  }

  public boolean isEmpty() {
    return taken == added;
  }

  /** Removes the oldest event, of which there must be one. */
  public LogEvent take() {
    try {
      taken++;
      return codec.read(in, tableId);
    } catch (IOException e) {
      throw failed(e);
    }
  }

  /**
   * Starts again with the first transaction after a position. The room of those before is freed
   * once they are half of the events, since that takes a copy of the rest.
   *
   * @return the spool to use from now on, which may be this one
   */
  public EventSpool restartAfter(LogPosition position) {
    long skipped = countThrough(position);
    in = new DataInputStream(file.reader());
    taken = 0;
    while (taken < skipped) {
      take();
    }
    if (skipped == 0 || skipped < added - skipped) {
      return this;
    }
    EventSpool rest = new EventSpool(tableId, positions);
    try {
      while (!isEmpty()) {
        rest.add(take());
      }
    } catch (UncheckedIOException e) {
      rest.close();
      throw e;
    }
    close();
    return rest;
  }

  /** How many of the events ever added belong to transactions at or before a position. */
  public long countThrough(LogPosition position) {
    DataInputStream again = new DataInputStream(file.reader());
    long count = 0;
    try {
      for (long seen = 1; seen <= added; seen++) {
        if (codec.read(again, tableId) instanceof LogEvent.Commit commit) {
          if (position.isBefore(commit.position())) {
            break;
          }
          count = seen;
        }
      }
      return count;
    } catch (IOException e) {
      throw failed(e);
    }
  }

  /** Each schema change ever added that lies after one position and not after another. */
  public List<SchemaChangeEvent> schemaChanges(LogPosition after, LogPosition through) {
    if (schemaChanges.isEmpty()) {
      return List.of();
    }
    long first = countThrough(after) + 1;
    long last = countThrough(through);
    return schemaChanges.entrySet().stream()
        .filter(notice -> notice.getKey() >= first && notice.getKey() <= last)
        .map(Map.Entry::getValue)
        .toList();
  }

  @Override
  public void close() {
    try {
      file.close();
    } catch (IOException e) {
      throw failed(e);
    }
  }

  private static UncheckedIOException failed(IOException cause) {
    return new UncheckedIOException(
        "Changes that wait for their table cannot be kept in %s: %s"
            .formatted(System.getProperty("java.io.tmpdir"), cause.getMessage()),
        cause);
  }
}
