package io.icewake.postgres;

import io.icewake.config.Settings;
import io.icewake.config.SourceSettings;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.SharedConnection;
import io.icewake.postgres.catalog.PostgresCatalog;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.RowTypeQuery;
import io.icewake.postgres.catalog.TypeChanges;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.connection.SlotWaitReporter;
import io.icewake.postgres.connection.SynchronousStandbys;
import io.icewake.postgres.connection.TimelineHistory;
import io.icewake.postgres.connection.WalGap;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.postgres.decode.LiveCatalog;
import io.icewake.postgres.decode.PostgresTableDecoder;
import io.icewake.postgres.replication.PipelineSlot;
import io.icewake.postgres.replication.PostgresServerChecks;
import io.icewake.postgres.replication.PublicationManager;
import io.icewake.postgres.replication.WalHeartbeat;
import io.icewake.postgres.snapshot.PostgresSnapshot;
import io.icewake.postgres.wal.PgOutputSettings;
import io.icewake.postgres.wal.ReplicationStart;
import io.icewake.postgres.wal.WalReader;
import io.icewake.source.ChangeStream;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.LogPosition;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableDetails;
import io.icewake.source.TableName;
import io.icewake.writer.Conversion;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A PostgreSQL database, followed through one publication and one slot. */
public final class PostgresSource implements Source {
  private static final Logger LOG = LoggerFactory.getLogger(PostgresSource.class);
  private static final String LOOK_AT_STANDBYS = "read synchronous_standby_names";

  private final SourceSettings settings;
  private final PgOutputSettings debezium;
  private final PostgresConnections connections;
  private final PostgresCatalog catalog;
  private final PublicationManager publications;
  private final PipelineSlot slot;

  /** Holds the claim, and never waits for a table's lock. */
  private final SharedConnection control;

  private final SharedConnection surveys;
  private final Set<PostgresSnapshot> openingViews = ConcurrentHashMap.newKeySet();
  private volatile @Nullable TimelineHistory timelines;

  /** Does not connect yet. */
  public PostgresSource(Settings settings) {
    this.settings = settings.source();
    this.debezium = new PgOutputSettings(settings.source());
    this.connections = new PostgresConnections(settings.source().url(), debezium.driverOptions());
    this.catalog = new PostgresCatalog(settings);
    this.publications = new PublicationManager(settings.source(), catalog);
    this.slot = new PipelineSlot(settings, debezium.failover());
    this.control = new SharedConnection(connections::openWatched, connections::failure);
    this.surveys = new SharedConnection(connections::openWatched, connections::failure);
  }

  @Override
  public DiscoveredTables inspect() {
    return surveys.call(
        "check the database",
        connection -> {
          List<Finding> findings = new ArrayList<>(debezium.findings());
          findings.addAll(PostgresServerChecks.run(connection, settings.slot()));
          if (!PostgresServerChecks.isSupported(connection)) {
            return new DiscoveredTables(List.of(), Map.of(), findings, Map.of());
          }
          if (findings.stream().noneMatch(one -> one.severity() == Finding.Severity.ERROR)) {
            // Only trying shows whether a proxy lets replication through.
            lineage();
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
    TimelineHistory server = lineage();
    try (Connection connection = connections.open()) {
      publications.establish(connection);
      return server.at(SlotWaitReporter.during(connections, connection, slot::establish));
    } catch (SQLException e) {
      throw connections.failure("create the publication and the slot " + settings.slot(), e);
    }
  }

  @Override
  public DiscoveredTables discoverTables() {
    return surveys.call("survey the tables", publications::synchronize);
  }

  @Override
  public LogPosition heartbeat() {
    requireNoStandbyConflict();
    return lineage().at(control.call("write a heartbeat", WalHeartbeat::send));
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
    WalPosition position = (WalPosition) after;
    return read(
        connections.openWatchedReplication(),
        settings.slot(),
        position,
        connection -> slot.confirmedUpTo(connection, position),
        this::awaitConfirmed);
  }

  @Override
  public void checkLog(LogPosition after) {
    WalPosition position = (WalPosition) after;
    Optional<String> gap =
        lineage().gap(position, control.call("look at the log", TimelineHistory::currentFlushLsn));
    if (gap.isPresent()) {
      throw WalGap.after(position, settings.slot(), gap.get());
    }
    control.call(
        "look at the slot",
        connection -> {
          long confirmed = slot.copyConfirmedUpTo(connection, settings.slot(), position);
          publications.check(connection);
          return confirmed;
        });
  }

  @Override
  public RetainedLog holdLog() {
    Optional<Finding> conflict = control.call(LOOK_AT_STANDBYS, SynchronousStandbys::conflict);
    if (conflict.isPresent()) {
      throw new SetupException(conflict.get().advice());
    }
    Connection connection = connections.openWatchedReplication();
    try {
      return new HeldLog(connection, slot.copy(connection));
    } catch (SQLException e) {
      PostgresConnections.abort(connection);
      throw connections.failure("copy the slot " + settings.slot(), e);
    } catch (RuntimeException e) {
      PostgresConnections.abort(connection);
      throw e;
    }
  }

  @Override
  public SourceSnapshot openSnapshot() {
    TimelineHistory server = lineage();
    PostgresSnapshot view = new PostgresSnapshot(connections, catalog, settings.copyThreads());
    openingViews.add(view);
    try {
      view.open(server::at);
      return view;
    } catch (RuntimeException e) {
      view.close();
      throw e;
    } finally {
      openingViews.remove(view);
    }
  }

  @Override
  public Map<Integer, Set<TableName>> rowTypes(SourceTable table) {
    RowTypeQuery types = new RowTypeQuery(table);
    return types.isEmpty()
        ? Map.of()
        : surveys.call("read the types of " + table.name(), types::read);
  }

  @Override
  public TableDecoder decoder(SourceTable table) {
    String doing = "describe " + table.name();
    return new PostgresTableDecoder(
        table,
        new LiveCatalog() {
          @Override
          public Optional<SourceTable> describe(long oid) {
            return surveys.call(doing, with -> catalog.describe(with, oid));
          }

          @Override
          public int highestColumn(long oid) {
            return surveys.call(doing, with -> PostgresCatalog.highestColumn(with, oid));
          }

          @Override
          public boolean isCreatedSince(long partition, long xid) {
            return surveys.call(
                doing, with -> PostgresCatalog.isCreatedSince(with, partition, xid));
          }
        });
  }

  @Override
  public List<Conversion> conversions(SourceTable stored, SourceTable next) {
    return new TypeChanges(stored, next).conversions();
  }

  @Override
  public TableDetails details(String json) {
    return PostgresDetails.parse(json);
  }

  @Override
  public LogPosition position(String text) {
    return WalPosition.parse(text);
  }

  @Override
  public boolean continues(LogPosition position) {
    long end = control.call("look at the log", TimelineHistory::currentFlushLsn);
    return lineage().gap((WalPosition) position, end).isEmpty();
  }

  @Override
  public List<String> teardown() {
    requireClaim();
    return surveys.call(
        "drop the slot and the publication",
        connection -> List.of(slot.teardown(connection), publications.teardown(connection)));
  }

  @Override
  public void close() {
    openingViews.forEach(PostgresSnapshot::close);
    connections.close();
  }

  private void requireClaim() {
    if (!claim()) {
      throw new SetupException(
          "Another icewake process is using the slot " + settings.slot() + ". Stop it first.");
    }
  }

  private TimelineHistory lineage() {
    TimelineHistory known = timelines;
    if (known == null) {
      try (Connection connection = connections.openWatchedReplication()) {
        known = TimelineHistory.of(connection);
      } catch (SQLException e) {
        throw connections.failure("identify the server", e);
      }
      timelines = known;
    }
    return known;
  }

  private ChangeStream read(
      Connection connection,
      String slotName,
      WalPosition after,
      SharedConnection.Work<Long> confirmed,
      LongConsumer awaitConfirmed) {
    try {
      TimelineHistory server = TimelineHistory.of(connection);
      Optional<String> gap = server.gap(after, TimelineHistory.currentFlushLsn(connection));
      if (gap.isPresent()) {
        throw WalGap.after(after, settings.slot(), gap.get());
      }
      ReplicationStart start =
          new ReplicationStart(slotName, confirmed.with(connection), server, after);
      publications.check(connection);
      return WalReader.open(
          connections,
          connection,
          debezium,
          start,
          new WalReader.Confirmations() {
            @Override
            public void requireHarmless() {
              requireNoStandbyConflict();
            }

            @Override
            public void await(long lsn) {
              awaitConfirmed.accept(lsn);
            }
          });
    } catch (SQLException e) {
      PostgresConnections.abort(connection);
      throw connections.failure("read the slot " + settings.slot(), e);
    } catch (RuntimeException e) {
      PostgresConnections.abort(connection);
      throw e;
    }
  }

  private void requireNoStandbyConflict() {
    control.call(
        LOOK_AT_STANDBYS,
        connection -> {
          SynchronousStandbys.requireNoConflict(connection);
          return true;
        });
  }

  private void awaitConfirmed(long lsn) {
    if (!control.call("look at the slot", connection -> slot.awaitConfirmed(connection, lsn))) {
      LOG.debug("The server did not take the last acknowledgement in time");
    }
  }

  /** A temporary slot belongs to its connection, so that one must also read it. */
  private final class HeldLog implements RetainedLog {
    private final Connection connection;
    private final String copy;

    HeldLog(Connection connection, String copy) {
      this.connection = connection;
      this.copy = copy;
    }

    @Override
    public ChangeStream open(LogPosition after) {
      WalPosition position = (WalPosition) after;
      return read(
          connection,
          copy,
          position,
          with -> slot.copyConfirmedUpTo(with, copy, position),
          lsn -> {});
    }

    @Override
    public void close() {
      PostgresConnections.abort(connection);
    }
  }
}
