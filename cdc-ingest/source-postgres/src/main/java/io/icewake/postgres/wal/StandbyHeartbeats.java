package io.icewake.postgres.wal;

import io.icewake.postgres.connection.StandbyReplay;
import io.icewake.postgres.connection.TimelineHistory;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.source.ChangeStream;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Heartbeats that write nothing. Each is the standby's replay position, which a stream gives as an
 * empty transaction once its {@link ProgressMarks} have passed it.
 *
 * <p>The WAL has no trace of such a position, but a replay must give it again, even after a
 * promotion: a table may have stored it. So a stream also gives every stored position that the
 * source has been asked to read.
 */
public final class StandbyHeartbeats {
  private final StandbyReplay replay;
  private final NavigableSet<Long> positions = new ConcurrentSkipListSet<>();
  private volatile Beat latest = new Beat(0, 0);

  private record Beat(long serial, long lsn) {}

  public StandbyHeartbeats(StandbyReplay replay) {
    this.replay = replay;
  }

  /** See {@link io.icewake.source.Source#heartbeat}. */
  public synchronized WalPosition beat(TimelineHistory server) {
    WalPosition position = replay.position(server);
    positions.add(position.lsn());
    latest = new Beat(latest.serial + 1, position.lsn());
    return position;
  }

  /** Takes note of a stored position, which may be a heartbeat's. */
  public WalPosition remember(WalPosition stored) {
    if (stored.commitMicros() == 0) {
      positions.add(stored.lsn());
    }
    return stored;
  }

  /** A reader's events, with heartbeats in the place of its marks. */
  public ChangeStream addTo(ChangeStream log, ReplicationStart start) {
    return start.timelines().mayHaveReplayed(start.after().lsn()) ? new Beating(log, start) : log;
  }

  private final class Beating implements ChangeStream {
    private final ChangeStream log;
    private final TimelineHistory server;
    private WalPosition given;
    private boolean inTransaction;
    private long reached;
    private long answered;

    /** Up to here, the WAL is known to be of the timelines that the positions name. */
    private long verified;

    Beating(ChangeStream log, ReplicationStart start) {
      this.log = log;
      this.server = start.timelines();
      this.given = start.after();
      this.reached = given.lsn();
    }

    @Override
    public List<LogEvent> poll(Duration wait) {
      List<LogEvent> events = new ArrayList<>();
      addHeartbeats(events);
      for (LogEvent event : log.poll(events.isEmpty() ? wait : Duration.ZERO)) {
        WalPosition end = endOf(event);
        inTransaction = end == null;
        reached = end == null ? reached : end.lsn();
        if (end != null && end.commitMicros() == 0) {
          addHeartbeats(events);
        } else {
          given = end == null ? given : end;
          events.add(event);
        }
      }
      if (server.standby() && given.lsn() > verified) {
        verified = replay.position(server).lsn();
      }
      return events;
    }

    @Override
    public void acknowledge(LogPosition position) {
      positions.headSet(((WalPosition) position).lsn(), true).clear();
      log.acknowledge(position);
    }

    @Override
    public void close() {
      log.close();
    }

    /** While the primary is quiet, each heartbeat gives the last position again. */
    private void addHeartbeats(List<LogEvent> events) {
      if (inTransaction) {
        return;
      }
      Beat beat = latest;
      boolean due = beat.serial > answered && beat.lsn <= reached;
      answered = due ? beat.serial : answered;
      long now = TimeUnit.MILLISECONDS.toMicros(System.currentTimeMillis());
      for (long lsn : positions.subSet(given.lsn(), false, reached, true)) {
        given = server.at(lsn);
        events.add(new LogEvent.Commit(given, now));
        due = false;
      }
      if (due) {
        events.add(new LogEvent.Commit(given, now));
      }
    }
  }

  private static @Nullable WalPosition endOf(LogEvent event) {
    return event instanceof LogEvent.Commit commit ? (WalPosition) commit.position() : null;
  }
}
