package io.icewake.plugin.loader;

import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.apache.kafka.connect.data.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Where a running relational connector shows its tables and lends its driver. Any thread may call
 * it.
 */
public final class ConnectorTables {
  private volatile @Nullable Supplier<List<TableSchemas>> tables;
  private volatile @Nullable Callable<Connection> driver;
  private final Queue<UnsentChange> unsent = new ConcurrentLinkedQueue<>();
  private final AtomicLong changes = new AtomicLong();

  /**
   * A change in the log for which the connector sends no record.
   *
   * @param after how many changes this run of the connector had sent before it
   * @param tables whether it may have changed a table, given the schema and the name
   * @param spreads whether triggers, views or routines may have taken it from those to any other
   */
  public record UnsentChange(long after, BiPredicate<String, String> tables, boolean spreads) {}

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

  /** Takes the ways to list them, and to connect as the connector does. */
  public void register(Supplier<List<TableSchemas>> supplier, Callable<Connection> connect) {
    tables = supplier;
    driver = connect;
  }

  /** A new connection, which the caller closes. The connector need no longer run. */
  public Connection connect() throws Exception {
    return requireNonNull(driver).call();
  }

  /** Comes before the connector sends a change. */
  public void countChange() {
    changes.incrementAndGet();
  }

  /** Takes an {@link UnsentChange}, at the connector's present place in the log. */
  public void addUnsent(BiPredicate<String, String> changed, boolean spreads) {
    unsent.add(new UnsentChange(changes.get(), changed, spreads));
  }

  /** In the order of the log, and ahead of the connector's records. */
  public Queue<UnsentChange> unsent() {
    return unsent;
  }

  /** The tables as far as the connector has read; empty if it keeps no model of them. */
  public Optional<List<TableSchemas>> list() {
    return Optional.ofNullable(tables).map(Supplier::get);
  }
}
