package io.icewake.plugin;

import io.icewake.connect.UnreadableRecordException;
import io.icewake.failure.Problem;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import org.jspecify.annotations.Nullable;

/**
 * A table that the connector captures.
 *
 * @param identifier what the connector's settings call it
 * @param details null if it cannot be mirrored
 * @param refusal why not
 */
record CapturedTable(
    TableName name,
    String identifier,
    @Nullable PluginTableDetails details,
    @Nullable Finding refusal,
    long estimatedRows) {
  static CapturedTable refused(TableName name, String identifier, Finding refusal) {
    return new CapturedTable(name, identifier, null, refusal.on(name), 0);
  }

  static CapturedTable refused(TableName name, String identifier, UnreadableRecordException e) {
    Problem problem =
        new Problem(e.problem().code(), name + " cannot be mirrored.", e.problem().message());
    return refused(name, identifier, Finding.of(Finding.Severity.ERROR, problem));
  }
}
