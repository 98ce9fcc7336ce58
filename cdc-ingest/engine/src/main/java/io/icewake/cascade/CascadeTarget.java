package io.icewake.cascade;

import io.icewake.rows.RowMapper;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.SourceTable;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableWriter;
import java.util.Optional;

/** What a cascade needs of a table's applier: its decoder, its row mapper and its writer. */
public interface CascadeTarget {
  /** The table as of the last event that was applied or decoded. */
  SourceTable table();

  /** Maps rows of that table's shape. The same instance until something changes. */
  RowMapper mapper();

  TableWriter writer();

  /** Gives the writer a mapped change. */
  void write(RowChange change, long timeMicros);

  /** Decodes an event and applies it to the writer. */
  void applyNow(LogEvent.TableEvent event);

  /** The change that {@link #applyNow} would give to the writer, if any. */
  Optional<RowChange> decode(DataChangeEvent row);

  /** Whether the table is known to have missed a change, which only a copy repairs. */
  boolean hasGap();

  /** Whether a new copy keeps the table's old rows, so that its events matter until then. */
  boolean keepsOldRows();
}
