package io.icewake.spool;

import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.writer.scratch.RecordFile;
import io.icewake.writer.scratch.ScratchException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** A queue of one table's events and the commits that end them, as long as the disk allows. */
public final class EventSpool implements AutoCloseable {

  private final Function<String, LogPosition> positions;
  private final RecordFile file =
      new RecordFile("Changes that wait for their table cannot be kept");
  private final EventCodec codec;
  private final Map<Long, SchemaChangeEvent> schemaChanges = new LinkedHashMap<>();
  private RecordFile.Reader reader = file.reader();

  public EventSpool(Function<String, LogPosition> positions) {
    this.positions = positions;
    codec = new EventCodec(positions);
  }

  public void add(LogEvent event) {
    file.append(out -> codec.write(event, out));
    if (event instanceof SchemaChangeEvent change) {
      schemaChanges.put(file.size(), change);
    }
  }

  public boolean isEmpty() {
    return !reader.hasNext();
  }

  /** Removes the oldest event, of which there must be one. */
  public LogEvent take() {
    return next(reader);
  }

  /**
   * Starts again with the first transaction after a position. The room of those before is freed
   * once they are half of the events, since that takes a copy of the rest.
   *
   * @return the spool to use from now on, which may be this one
   */
  public EventSpool restartAfter(LogPosition position) {
    long skipped = countThrough(position);
    reader = file.reader();
    while (reader.position() < skipped) {
      take();
    }
    if (skipped == 0 || skipped < file.size() - skipped) {
      return this;
    }
    EventSpool rest = copy(reader, file.size());
    close();
    return rest;
  }

  /** The events that are not yet taken, up to a position, in a spool of their own. */
  public EventSpool copyThrough(LogPosition position) {
    RecordFile.Reader from = file.reader();
    while (from.position() < taken()) {
      next(from);
    }
    return copy(from, countThrough(position));
  }

  /** Starts again with the first event ever added. */
  public void rewind() {
    reader = file.reader();
  }

  public long taken() {
    return reader.position();
  }

  /** How many of the events ever added belong to transactions at or before a position. */
  public long countThrough(LogPosition position) {
    long count = 0;
    for (RecordFile.Reader again = file.reader(); again.hasNext(); ) {
      if (next(again) instanceof LogEvent.Commit commit) {
        if (position.isBefore(commit.position())) {
          break;
        }
        count = again.position();
      }
    }
    return count;
  }

  /** Each schema change ever added that lies after one position and not after another. */
  public List<SchemaChangeEvent> schemaChanges(LogPosition after, LogPosition through) {
    if (schemaChanges.isEmpty()) {
      return List.of();
    }
    long first = countThrough(after) + 1;
    long last = countThrough(through);
    return schemaChanges.entrySet().stream()
        .filter(change -> change.getKey() >= first && change.getKey() <= last)
        .map(Map.Entry::getValue)
        .toList();
  }

  @Override
  public void close() {
    file.close();
  }

  private EventSpool copy(RecordFile.Reader from, long end) {
    EventSpool copy = new EventSpool(positions);
    try {
      while (from.position() < end) {
        copy.add(next(from));
      }
      return copy;
    } catch (ScratchException e) {
      copy.close();
      throw e;
    }
  }

  private LogEvent next(RecordFile.Reader from) {
    return from.next(in -> codec.read(in));
  }
}
