package io.icewake.mysql.binlog;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * The rows that one statement's cascades have deleted, on a server that logs those. A DELETE of a
 * parent and its child logs the child's row that it had read once more, right after the parent's.
 * In a table with no key, nothing else tells that from the delete of an equal row.
 */
final class LoggedCascades {
  private static final long MOST_BYTES = 16 << 20;
  private static final int ROW_OVERHEAD = 100;

  private final Map<String, Set<ByteBuffer>> deleted = new HashMap<>();
  private long bytes;

  /** The table of the last event, if the statement itself deleted those rows. */
  private String parent = "";

  void add(String table, ByteBuffer row) {
    if (bytes < MOST_BYTES) {
      deleted.computeIfAbsent(table, none -> new HashSet<>()).add(row);
      bytes += ROW_OVERHEAD + row.remaining();
    }
  }

  /** Takes the first row of an event in which the statement itself deletes. */
  boolean isRepeated(String table, ByteBuffer row) {
    return !parent.isEmpty()
        && !parent.equals(table)
        && deleted.getOrDefault(table, Set.of()).contains(row);
  }

  void endEvent(String table, boolean deletes, boolean cascaded, boolean endsStatement) {
    parent = deletes && !cascaded ? table : "";
    if (endsStatement) {
      deleted.clear();
      bytes = 0;
    } else if (!deletes) {
      deleted.remove(table);
    }
  }
}
