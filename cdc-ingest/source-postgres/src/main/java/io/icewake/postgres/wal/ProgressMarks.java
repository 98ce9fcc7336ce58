package io.icewake.postgres.wal;

import io.icewake.source.LogEvent;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Says between pgoutput's transactions how far the WAL has been read, wherever a standby may have
 * read it. A mark is a message of icewake's own with one LSN: every commit that ends at or before
 * that LSN has been sent, and no other. {@link StandbyHeartbeats} makes positions of the marks.
 */
public final class ProgressMarks {
  private static final byte MARK = '.';

  private final ReplicationStart start;
  private long reached;
  private boolean replaying;
  private boolean inTransaction;

  ProgressMarks(ReplicationStart start) {
    this.start = start;
    this.reached = start.after().lsn();
    this.replaying = start.replays();
  }

  public static boolean isMark(ByteBuffer message) {
    return message.get(message.position()) == MARK;
  }

  /** The event that a reader gives for a mark. */
  public static LogEvent.Commit event(ByteBuffer mark, ReplicationStart start) {
    return new LogEvent.Commit(start.timelines().at(mark.getLong(mark.position() + 1)), 0);
  }

  /**
   * The mark that goes before a message, if any.
   *
   * @param message null if the server has sent nothing more
   * @param received the LSN of its last message, which may be a keepalive
   */
  @Nullable ByteBuffer before(@Nullable ByteBuffer message, long received) {
    if (!start.timelines().mayHaveReplayed(reached)) {
      return null;
    }
    if (message == null) {
      return inTransaction ? null : mark(received);
    }
    if (PgOutputDecoder.isCommit(message)) {
      long end = PgOutputDecoder.endOfCommit(message);
      replaying &= end < start.after().lsn();
      reached = Math.max(reached, end);
      inTransaction = false;
    } else if (message.get(message.position()) == 'B') {
      inTransaction = true;
      // A Begin message has the start of its commit's record first.
      return mark(message.getLong(message.position() + 1));
    }
    return null;
  }

  private @Nullable ByteBuffer mark(long lsn) {
    if (replaying) {
      // This throws if the WAL has passed the commit that the replay is looking for.
      start.endsReplay(lsn, 0);
    }
    if (lsn <= reached) {
      return null;
    }
    reached = lsn;
    return ByteBuffer.allocate(1 + Long.BYTES).put(MARK).putLong(lsn).flip();
  }
}
