package io.icewake.plugin.host;

import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.kafka.connect.data.Schema;
import org.jspecify.annotations.Nullable;

/** What classes inside a plug-in see of the task that they serve. Any thread may call it. */
public interface TaskHost {
  /**
   * A table as the connector knows it.
   *
   * @param schema or the database, where there are no schemas
   * @param identifier what the connector's settings call it
   * @param envelope null if the connector does not capture the table, or is just altering it
   */
  record TableSchemas(
      String schema,
      String name,
      String identifier,
      @Nullable Schema envelope,
      @Nullable Schema key) {}

  /** Finds the host that a task's settings name, for a class that its plug-in has loaded. */
  static TaskHost of(Class<?> caller, String task) {
    TaskHost host = ((PluginClassLoader) caller.getClassLoader()).hosts().get(task);
    return Objects.requireNonNull(host, "The task has ended");
  }

  /** The schema history, each entry as JSON. */
  List<String> history();

  void addToHistory(String entry);

  /** Takes the way to list a relational connector's tables. */
  void registerTables(Supplier<List<TableSchemas>> tables);
}
