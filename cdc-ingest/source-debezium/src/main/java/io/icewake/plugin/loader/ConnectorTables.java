package io.icewake.plugin.loader;

import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.kafka.connect.data.Schema;
import org.jspecify.annotations.Nullable;

/** Where a running relational connector shows its tables. Any thread may call it. */
public final class ConnectorTables {
  private volatile @Nullable Supplier<List<TableSchemas>> tables;

  /**
   * A table as the connector knows it.
   *
   * @param schema or the database, where there are no schemas
   * @param identifier what the connector's settings call it
   * @param envelope null if the connector does not capture the table, or is just altering it
   */
  public record TableSchemas(
      String schema,
      String name,
      String identifier,
      @Nullable Schema envelope,
      @Nullable Schema key) {}

  /** Takes the way to list them. */
  public void register(Supplier<List<TableSchemas>> supplier) {
    tables = supplier;
  }

  /** The tables as far as the connector has read; empty if it keeps no model of them. */
  public Optional<List<TableSchemas>> list() {
    return Optional.ofNullable(tables).map(Supplier::get);
  }
}
