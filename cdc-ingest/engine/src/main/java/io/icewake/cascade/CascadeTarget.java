package io.icewake.cascade;

import io.icewake.rows.RowMapper;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.LogEvent;
import io.icewake.source.SourceTable;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableWriter;
import java.util.Optional;

/** A table's way from the log to its writer. */
public interface CascadeTarget {
  /** The table as of the last event that was applied or decoded. */
  SourceTable table();

  /** Maps rows of that table's shape. The same instance until something changes. */
  RowMapper mapper();

  TableWriter writer();

  /** Takes an event all the way to the writer. */
  void applyNow(LogEvent.TableEvent event);

  /** The change that {@link #applyNow} would give to the writer, if any. */
  Optional<RowChange> decode(DataChangeEvent row);

  /** Whether its rows are known to lack a change, until a copy makes up for that. */
  boolean hasGap();

  /** Whether its own events are still of use once it is certain to be copied again. */
  boolean keepsOldRows();
}
