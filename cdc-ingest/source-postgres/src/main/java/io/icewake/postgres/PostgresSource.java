package io.icewake.postgres;

import io.icewake.config.Settings;
import io.icewake.config.SourceSettings;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.Session;
import io.icewake.postgres.catalog.RowTypes;
import io.icewake.postgres.catalog.TableCatalog;
import io.icewake.postgres.catalog.TypeChanges;
import io.icewake.postgres.connect.Connections;
import io.icewake.postgres.connect.Gap;
import io.icewake.postgres.connect.Lineage;
import io.icewake.postgres.connect.LogPosition;
import io.icewake.postgres.connect.SlotWait;
import io.icewake.postgres.connect.SynchronousStandbys;
import io.icewake.postgres.copy.SnapshotView;
import io.icewake.postgres.decode.LiveCatalog;
import io.icewake.postgres.decode.RowDecoder;
import io.icewake.postgres.log.DebeziumSettings;
import io.icewake.postgres.log.LogStart;
import io.icewake.postgres.log.PostgresLog;
import io.icewake.postgres.setup.Heartbeat;
import io.icewake.postgres.setup.PipelineSlot;
import io.icewake.postgres.setup.Publisher;
import io.icewake.postgres.setup.ServerChecks;
import io.icewake.source.Finding;
import io.icewake.source.Inventory;
import io.icewake.source.Log;
import io.icewake.source.Position;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import io.icewake.source.View;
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
  private final DebeziumSettings debezium;
  private final Connections connections;
  private final TableCatalog catalog;
  private final Publisher publisher;
  private final PipelineSlot slot;

  /** Holds the claim, and never waits for a table's lock. */
  private final Session control;

  private final Session surveys;
  private final Set<SnapshotView> openingViews = ConcurrentHashMap.newKeySet();
  private volatile @Nullable Lineage lineage;

  /** Does not connect yet. */
  public PostgresSource(Settings settings) {
    this.settings = settings.source();
    this.debezium = new DebeziumSettings(settings.source());
    this.connections = new Connections(settings.source().url(), debezium.driverOptions());
    this.catalog = new TableCatalog(settings);
    this.publisher = new Publisher(settings.source(), catalog);
    this.slot = new PipelineSlot(settings, debezium.failover());
    this.control = new Session(connections::openWatched, connections::failure);
    this.surveys = new Session(connections::openWatched, connections::failure);
  }

  @Override
  public Inventory inspect() {
    return surveys.call(
        "check the database",
        connection -> {
          List<Finding> findings = new ArrayList<>(debezium.findings());
          findings.addAll(ServerChecks.run(connection, settings.slot()));
          if (!ServerChecks.isSupported(connection)) {
            return new Inventory(List.of(), Map.of(), findings, Map.of());
          }
          if (findings.stream().noneMatch(one -> one.severity() == Finding.Severity.ERROR)) {
            // Only trying shows whether a proxy lets replication through.
            lineage();
          }
          Inventory tables = publisher.inspect(connection);
          findings.addAll(tables.findings());
          return new Inventory(tables.tables(), tables.leftOut(), findings, tables.estimatedRows());
        });
  }

  @Override
  public boolean claim() {
    return control.call("claim the pipeline", slot::claim);
  }

  @Override
  public Position establish() {
    requireClaim();
    Lineage server = lineage();
    try (Connection connection = connections.open()) {
      publisher.establish(connection);
      return server.at(SlotWait.during(connections, connection, slot::establish));
    } catch (SQLException e) {
      throw connections.failure("create the publication and the slot " + settings.slot(), e);
    }
  }

  @Override
  public Inventory survey() {
    return surveys.call("survey the tables", publisher::survey);
  }

  @Override
  public Position heartbeat() {
    requireNoStandbyConflict();
    return lineage().at(control.call("write a heartbeat", Heartbeat::send));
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
  public Log openLog(Position after) {
    LogPosition position = (LogPosition) after;
    return read(
        connections.openWatchedReplication(),
        settings.slot(),
        position,
        connection -> slot.confirmedUpTo(connection, position),
        this::awaitConfirmed);
  }

  @Override
  public void checkLog(Position after) {
    LogPosition position = (LogPosition) after;
    Optional<String> gap =
        lineage().gap(position, control.call("look at the log", Lineage::endOfLog));
    if (gap.isPresent()) {
      throw Gap.after(position, settings.slot(), gap.get());
    }
    control.call(
        "look at the slot",
        connection -> {
          long confirmed = slot.copyConfirmedUpTo(connection, settings.slot(), position);
          publisher.check(connection);
          return confirmed;
        });
  }

  @Override
  public SideLog holdLog() {
    Optional<Finding> conflict = control.call(LOOK_AT_STANDBYS, SynchronousStandbys::conflict);
    if (conflict.isPresent()) {
      throw new SetupException(conflict.get().advice());
    }
    Connection connection = connections.openWatchedReplication();
    try {
      return new HeldLog(connection, slot.copy(connection));
    } catch (SQLException e) {
      Connections.abort(connection);
      throw connections.failure("copy the slot " + settings.slot(), e);
    } catch (RuntimeException e) {
      Connections.abort(connection);
      throw e;
    }
  }

  @Override
  public View openView() {
    Lineage server = lineage();
    SnapshotView view = new SnapshotView(connections, catalog, settings.copyThreads());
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
    RowTypes types = new RowTypes(table);
    return types.isEmpty()
        ? Map.of()
        : surveys.call("read the types of " + table.name(), types::read);
  }

  @Override
  public TableDecoder decoder(SourceTable table) {
    String doing = "describe " + table.name();
    return new RowDecoder(
        table,
        new LiveCatalog() {
          @Override
          public Optional<SourceTable> describe(long oid) {
            return surveys.call(doing, with -> catalog.describe(with, oid));
          }

          @Override
          public int highestColumn(long oid) {
            return surveys.call(doing, with -> TableCatalog.highestColumn(with, oid));
          }

          @Override
          public boolean isCreatedSince(long partition, long xid) {
            return surveys.call(doing, with -> TableCatalog.isCreatedSince(with, partition, xid));
          }
        });
  }

  @Override
  public List<Conversion> conversions(SourceTable stored, SourceTable next) {
    return new TypeChanges(stored, next).conversions();
  }

  @Override
  public Position position(String text) {
    return LogPosition.parse(text);
  }

  @Override
  public boolean continues(Position position) {
    long end = control.call("look at the log", Lineage::endOfLog);
    return lineage().gap((LogPosition) position, end).isEmpty();
  }

  @Override
  public List<String> teardown() {
    requireClaim();
    return surveys.call(
        "drop the slot and the publication",
        connection -> List.of(slot.teardown(connection), publisher.teardown(connection)));
  }

  @Override
  public void close() {
    openingViews.forEach(SnapshotView::close);
    connections.close();
  }

  private void requireClaim() {
    if (!claim()) {
      throw new SetupException(
          "Another icewake process is using the slot " + settings.slot() + ". Stop it first.");
    }
  }

  private Lineage lineage() {
    Lineage known = lineage;
    if (known == null) {
      try (Connection connection = connections.openWatchedReplication()) {
        known = Lineage.of(connection);
      } catch (SQLException e) {
        throw connections.failure("identify the server", e);
      }
      lineage = known;
    }
    return known;
  }

  private Log read(
      Connection connection,
      String slotName,
      LogPosition after,
      Session.Work<Long> confirmed,
      LongConsumer awaitConfirmed) {
    try {
      Lineage server = Lineage.of(connection);
      Optional<String> gap = server.gap(after, Lineage.endOfLog(connection));
      if (gap.isPresent()) {
        throw Gap.after(after, settings.slot(), gap.get());
      }
      LogStart start = new LogStart(slotName, confirmed.with(connection), server, after);
      publisher.check(connection);
      return PostgresLog.open(
          connections,
          connection,
          debezium,
          start,
          new PostgresLog.Confirmations() {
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
      Connections.abort(connection);
      throw connections.failure("read the slot " + settings.slot(), e);
    } catch (RuntimeException e) {
      Connections.abort(connection);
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
  private final class HeldLog implements SideLog {
    private final Connection connection;
    private final String copy;

    HeldLog(Connection connection, String copy) {
      this.connection = connection;
      this.copy = copy;
    }

    @Override
    public Log open(Position after) {
      LogPosition position = (LogPosition) after;
      return read(
          connection,
          copy,
          position,
          with -> slot.copyConfirmedUpTo(with, copy, position),
          lsn -> {});
    }

    @Override
    public void close() {
      Connections.abort(connection);
    }
  }
}
