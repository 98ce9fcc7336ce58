package io.icewake.postgres;

import static io.icewake.failure.StandardErrorCode.PIPELINE_BUSY;

import io.icewake.config.Settings;
import io.icewake.config.SourceReader;
import io.icewake.config.SourceSettings;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.SharedConnection;
import io.icewake.postgres.audit.PostgresSliceReader;
import io.icewake.postgres.audit.SliceTransactions;
import io.icewake.postgres.catalog.PostgresCatalog;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.RowTypeQuery;
import io.icewake.postgres.catalog.TypeChanges;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.connection.SlotWaitReporter;
import io.icewake.postgres.connection.TimelineHistory;
import io.icewake.postgres.debezium.PostgresEngineReader;
import io.icewake.postgres.decode.PostgresTableDecoder;
import io.icewake.postgres.decode.QueriedCatalog;
import io.icewake.postgres.replication.PipelineSlot;
import io.icewake.postgres.replication.PostgresServerChecks;
import io.icewake.postgres.replication.PublicationManager;
import io.icewake.postgres.snapshot.CopyContext;
import io.icewake.postgres.snapshot.PostgresSnapshot;
import io.icewake.postgres.wal.PgOutputSettings;
import io.icewake.source.ChangeStream;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.LogPosition;
import io.icewake.source.SliceReader;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableDetails;
import io.icewake.source.TableName;
import io.icewake.writer.Conversion;
import io.icewake.writer.Slice;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A PostgreSQL database, followed through one publication and one slot. */
public final class PostgresSource implements Source {
  private final SourceSettings settings;
  private final PgOutputSettings debezium;
  private final PostgresConnections connections;
  private final PostgresCatalog catalog;
  private final PublicationManager publications;
  private final PipelineSlot slot;
  private final CopyContext copies;
  private final SliceTransactions slices;
  private final PostgresLog log;

  /** Holds the claim, and never waits for a table's lock. */
  private final SharedConnection control;

  private final SharedConnection catalogQueries;
  private final Set<PostgresSnapshot> opening = ConcurrentHashMap.newKeySet();

  /** Does not connect yet. */
  public PostgresSource(Settings settings) {
    this.settings = settings.source();
    this.debezium = new PgOutputSettings(settings.source());
    this.connections = new PostgresConnections(settings.source().url(), debezium.driverOptions());
    this.catalog = new PostgresCatalog(settings);
    this.publications = new PublicationManager(settings.source(), catalog);
    this.slot = new PipelineSlot(settings, debezium.failover());
    this.copies = new CopyContext(settings, connections, catalog);
    this.slices = new SliceTransactions(copies);
    this.control = new SharedConnection(connections::openWatched, connections::failure);
    this.catalogQueries = new SharedConnection(connections::openWatched, connections::failure);
    this.log =
        new PostgresLog(settings.source(), debezium, connections, control, publications, slot);
  }

  @Override
  public DiscoveredTables inspect() {
    return catalogQueries.call(
        "check the database",
        connection -> {
          List<Finding> findings = new ArrayList<>(debezium.findings());
          if (settings.reader() == SourceReader.DEBEZIUM) {
            findings.add(PostgresEngineReader.check(connection));
          }
          findings.addAll(PostgresServerChecks.run(connection, settings.slot()));
          if (!PostgresServerChecks.isSupported(connection)) {
            return new DiscoveredTables(List.of(), Map.of(), findings, Map.of());
          }
          if (findings.stream().noneMatch(one -> one.severity() == Finding.Severity.ERROR)) {
            // Only trying shows whether a proxy lets replication through.
            log.timelines();
          }
          DiscoveredTables tables = publications.inspect(connection);
          findings.addAll(tables.findings());
          return new DiscoveredTables(
              tables.tables(), tables.leftOut(), findings, tables.estimatedRows());
        });
  }

  @Override
  public boolean claim() {
    return control.call("claim the pipeline", slot::claim);
  }

  @Override
  public LogPosition initializeLog() {
    requireClaim();
    TimelineHistory server = log.timelines();
    try (Connection connection = connections.open()) {
      publications.establish(connection);
      return log.positionAt(
          server, SlotWaitReporter.during(connections, connection, slot::establish));
    } catch (SQLException e) {
      throw connections.failure("create the publication and the slot " + settings.slot(), e);
    }
  }

  @Override
  public DiscoveredTables discoverTables() {
    DiscoveredTables found = catalogQueries.call("list the tables", publications::synchronize);
    Optional<Finding> stall = log.stall();
    if (stall.isEmpty()) {
      return found;
    }
    List<Finding> findings = new ArrayList<>(found.findings());
    findings.add(stall.get());
    return new DiscoveredTables(found.tables(), found.leftOut(), findings, found.estimatedRows());
  }

  @Override
  public LogPosition heartbeat() {
    return log.heartbeat();
  }

  @Override
  public OptionalLong retainedLogBytes() {
    return control.call("look at the slot", slot::retainedBytes);
  }

  @Override
  public OptionalLong logCapBytes() {
    return control.call("look at the slot", PipelineSlot::capBytes);
  }

  @Override
  public ChangeStream openLog(LogPosition after) {
    return log.openLog(after);
  }

  @Override
  public void checkLog(LogPosition after) {
    log.checkLog(after);
  }

  @Override
  public RetainedLog holdLog() {
    return log.holdLog();
  }

  @Override
  public SourceSnapshot openSnapshot() {
    TimelineHistory server = log.timelines();
    PostgresSnapshot snapshot = new PostgresSnapshot(copies);
    opening.add(snapshot);
    try {
      snapshot.open(lsn -> log.positionAt(server, lsn));
      return snapshot;
    } finally {
      opening.remove(snapshot);
    }
  }

  @Override
  public Optional<SliceReader> sliceReader(SourceTable table) {
    return Optional.of(new PostgresSliceReader(table, slices));
  }

  @Override
  public Map<Integer, Set<TableName>> rowTypes(SourceTable table) {
    return RowTypeQuery.run(catalogQueries, table);
  }

  @Override
  public TableDecoder decoder(SourceTable table) {
    return new PostgresTableDecoder(
        table, new QueriedCatalog(catalogQueries, catalog, table.name(), log::isKnownStandby));
  }

  @Override
  public List<Conversion> conversions(SourceTable stored, SourceTable next) {
    return new TypeChanges(stored, next).conversions();
  }

  @Override
  public Slice droppedPartitions(SourceTable stored, SourceTable later) {
    return PostgresDetails.of(stored).partitionsDroppedBy(PostgresDetails.of(later));
  }

  /** The WAL knows a table by its OID, which no rename changes. */
  @Override
  public Optional<TableName> renamedTo(TableName name, String id, LogPosition since) {
    return catalogQueries
        .call("describe " + name, with -> catalog.describe(with, Long.parseLong(id)))
        .map(SourceTable::name)
        .filter(now -> !now.equals(name));
  }

  @Override
  public TableDetails details(TableName table, String json) {
    return PostgresDetails.parse(table, json);
  }

  @Override
  public LogPosition position(String text) {
    return log.position(text);
  }

  @Override
  public boolean continues(LogPosition position) {
    return log.continues(position);
  }

  @Override
  public List<String> teardown() {
    requireClaim();
    return catalogQueries.call(
        "drop the slot and the publication",
        connection -> List.of(slot.teardown(connection), publications.teardown(connection)));
  }

  @Override
  public void close() {
    opening.forEach(PostgresSnapshot::close);
    connections.close();
  }

  private void requireClaim() {
    if (!claim()) {
      throw new SetupException(
          PIPELINE_BUSY,
          "Another icewake process is using the slot " + settings.slot() + ".",
          "Stop it first.");
    }
  }
}
