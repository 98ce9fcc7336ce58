package io.icewake.cascade;

import io.icewake.spool.RowJournal;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The changes that referential actions have made to one table, by the serial of the event that
 * triggered them. The table's descendants read them, perhaps much later, as after a copy.
 */
final class CascadeJournal {
  private static final int SEEN = 0;
  private static final int COLUMNS = 1;
  private static final int CHANGED = 2;

  private final Map<BoundForeignKey, Cursor> cursors = new HashMap<>();
  private @Nullable RowJournal entries;
  private @Nullable StoredColumns written;
  private boolean wanted;

  /** Receives a changed row, whose new state is null if it was deleted. */
  interface Listener {
    void changed(StoredColumns columns, List<?> before, @Nullable List<?> after);
  }

  private static final class Cursor {
    private final RowJournal.Reader reader;
    private StoredColumns columns = new StoredColumns(List.of());

    Cursor(RowJournal.Reader reader) {
      this.reader = reader;
    }
  }

  boolean isEmpty() {
    return entries == null;
  }

  void setWanted(boolean byAny) {
    wanted = byAny;
  }

  /** Records that the table has seen an event. The event's changes, if any, follow. */
  void markSeen(long serial, StoredColumns columns) {
    if (wanted) {
      if (entries == null) {
        entries = new RowJournal();
      }
      if (!columns.equals(written)) {
        written = columns;
        entries.add(serial, List.of(COLUMNS, columns.plain()));
      }
      entries.add(serial, List.of(SEEN));
    }
  }

  void changed(long serial, List<?> before, @Nullable List<?> after) {
    if (wanted && entries != null) {
      entries.add(serial, Arrays.asList(CHANGED, before, after));
    }
  }

  /**
   * Gives a reader one event's changes. Each reader asks for rising serials.
   *
   * @return false if the table has not seen that event
   */
  boolean read(BoundForeignKey reader, long serial, Listener listener) {
    RowJournal kept = entries;
    if (kept == null) {
      return false;
    }
    Cursor cursor = cursors.computeIfAbsent(reader, first -> new Cursor(kept.reader()));
    boolean seen = false;
    RowJournal.Entry entry;
    while ((entry = cursor.reader.takeThrough(serial)) != null) {
      List<?> values = entry.values();
      if (values.get(0).equals(COLUMNS)) {
        cursor.columns =
            new StoredColumns(((List<?>) values.get(1)).stream().map(String::valueOf).toList());
      } else if (entry.number() == serial && values.get(0).equals(SEEN)) {
        seen = true;
      } else if (entry.number() == serial) {
        listener.changed(
            cursor.columns,
            (List<?>) Objects.requireNonNull(values.get(1)),
            (List<?>) values.get(2));
      }
    }
    return seen;
  }

  /** Discards every entry. No reader may be behind. */
  void clear() {
    if (entries != null) {
      entries.close();
    }
    entries = null;
    cursors.clear();
    written = null;
  }
}
