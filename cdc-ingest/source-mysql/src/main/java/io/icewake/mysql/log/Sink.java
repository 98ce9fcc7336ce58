package io.icewake.mysql.log;

import io.icewake.source.LogEvent;

/** Takes what the log says. */
interface Sink {
  /** Takes an event and its rough size on the heap. It may wait for room. */
  void add(LogEvent event, long bytes);
}
