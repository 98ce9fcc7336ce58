package io.icewake.source;

import java.time.Duration;
import java.util.List;

/** The source's log, read ahead into a bounded queue. It never reconnects by itself. */
public interface ChangeStream extends AutoCloseable {
  /** The next events, or none if the wait ran out. A batch may end inside a transaction. */
  List<LogEvent> poll(Duration wait);

  /** Lets the source forget everything up to this position. */
  void acknowledge(LogPosition position);

  /** Sends the last acknowledgement, if it still can, and disconnects. */
  @Override
  void close();
}
