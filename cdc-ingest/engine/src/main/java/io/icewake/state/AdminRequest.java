package io.icewake.state;

import io.icewake.source.TableName;
import java.time.Instant;
import java.util.List;

/**
 * Work that a command has asked of the pipeline's owner.
 *
 * @param tables empty for all of them
 * @param settings a digest of the command's table settings, which the owner must share
 * @param failures once it is done, what went wrong
 */
public record AdminRequest(
    String id,
    Kind kind,
    List<TableName> tables,
    String settings,
    Instant made,
    Progress progress,
    List<String> failures) {

  /** The command that asked. */
  public enum Kind {
    RESYNC,
    COMPACT,
    /** {@code verify --repair}. */
    REPAIR
  }

  /** How far the owner has got; it only moves forward. */
  public enum Progress {
    WAITING,
    STARTED,
    DONE
  }

  public boolean covers(TableName table) {
    return tables.isEmpty() || tables.contains(table);
  }

  public boolean resyncsAll() {
    return kind == Kind.RESYNC && tables.isEmpty() && progress != Progress.DONE;
  }

  AdminRequest withTables(List<TableName> names) {
    return new AdminRequest(id, kind, names, settings, made, progress, failures);
  }

  public AdminRequest with(Progress progress, List<String> failures) {
    return new AdminRequest(id, kind, tables, settings, made, progress, failures);
  }
}
