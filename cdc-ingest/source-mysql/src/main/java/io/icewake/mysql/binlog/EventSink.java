package io.icewake.mysql.binlog;

import io.icewake.source.LogEvent;

/** Takes the events that the binlog reader produces. */
interface EventSink {
  /** Takes an event and its rough size on the heap. It may wait for room. */
  void add(LogEvent event, long bytes);
}
