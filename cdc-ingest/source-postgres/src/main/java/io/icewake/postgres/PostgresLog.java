package io.icewake.postgres;

import io.icewake.config.SourceReader;
import io.icewake.config.SourceSettings;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.SharedConnection;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.postgres.connection.StandbyReplay;
import io.icewake.postgres.connection.SynchronousStandbys;
import io.icewake.postgres.connection.TimelineHistory;
import io.icewake.postgres.connection.WalPosition;
import io.icewake.postgres.debezium.PostgresEngineReader;
import io.icewake.postgres.replication.PipelineSlot;
import io.icewake.postgres.replication.PublicationManager;
import io.icewake.postgres.wal.PgOutputSettings;
import io.icewake.postgres.wal.ReplicationStart;
import io.icewake.postgres.wal.StandbyHeartbeats;
import io.icewake.postgres.wal.WalReader;
import io.icewake.postgres.wal.WalStream;
import io.icewake.source.ChangeStream;
import io.icewake.source.Finding;
import io.icewake.source.LogPosition;
import io.icewake.source.Source.RetainedLog;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The WAL of one {@link PostgresSource}: its positions, its heartbeats and its streams. */
final class PostgresLog {
  private static final Logger LOG = LoggerFactory.getLogger(PostgresSource.class);
  private static final String READ_STANDBYS = "read synchronous_standby_names";

  private final SourceSettings settings;
  private final PgOutputSettings debezium;
  private final PostgresConnections connections;
  private final SharedConnection control;
  private final PublicationManager publications;
  private final PipelineSlot slot;
  private final StandbyReplay replay;
  private final StandbyHeartbeats heartbeats;
  private volatile @Nullable TimelineHistory timelines;

  PostgresLog(
      SourceSettings settings,
      PgOutputSettings debezium,
      PostgresConnections connections,
      SharedConnection control,
      PublicationManager publications,
      PipelineSlot slot) {
    this.settings = settings;
    this.debezium = debezium;
    this.connections = connections;
    this.control = control;
    this.publications = publications;
    this.slot = slot;
    this.replay = new StandbyReplay(connections);
    this.heartbeats = new StandbyHeartbeats(replay);
  }

  LogPosition heartbeat() {
    requireNoStandbyConflict();
    TimelineHistory server = timelines();
    return server.standby()
        ? heartbeats.beat(server)
        : server.at(control.call("write a heartbeat", PipelineSlot::heartbeat));
  }

  ChangeStream openLog(LogPosition after) {
    return read(connections.openWatchedReplication(), settings.slot(), (WalPosition) after);
  }

  void checkLog(LogPosition after) {
    WalPosition position = (WalPosition) after;
    requireNoGap(
        timelines(), position, control.call("look at the log", TimelineHistory::currentFlushLsn));
    control.call(
        "look at the slot",
        connection -> {
          long confirmed = slot.copyConfirmedUpTo(connection, settings.slot(), position);
          publications.check(connection);
          return confirmed;
        });
  }

  RetainedLog holdLog() {
    Optional<Finding> conflict = control.call(READ_STANDBYS, SynchronousStandbys::conflict);
    if (conflict.isPresent()) {
      throw new SetupException(conflict.get().problem());
    }
    Connection connection = connections.openWatchedReplication();
    String copy =
        connections.abortOnFailure(connection, "copy the slot " + settings.slot(), slot::copy);
    // A temporary slot belongs to its connection, so that one must also read it.
    return new RetainedLog() {
      @Override
      public ChangeStream open(LogPosition after) {
        return read(connection, copy, (WalPosition) after);
      }

      @Override
      public void close() {
        PostgresConnections.abort(connection);
      }
    };
  }

  boolean continues(LogPosition position) {
    long end = control.call("look at the log", TimelineHistory::currentFlushLsn);
    return timelines().gap((WalPosition) position, end).isEmpty();
  }

  LogPosition position(String text) {
    return heartbeats.remember(WalPosition.parse(text));
  }

  /** See {@link StandbyReplay#stall}. */
  Optional<Finding> stall() {
    return isKnownStandby() ? replay.stall() : Optional.empty();
  }

  boolean isKnownStandby() {
    TimelineHistory known = timelines;
    return known != null && known.standby();
  }

  /** Fails if a standby may have written or replayed the LSN on a later timeline. */
  WalPosition positionAt(TimelineHistory server, long lsn) {
    if (server.standby()) {
      replay.position(server);
    }
    return server.at(lsn);
  }

  TimelineHistory timelines() {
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

  /**
   * Reads the pipeline's slot, or a temporary copy of it. The tuned reader takes the copy, so that
   * {@code verify} does not rest on Debezium's connector.
   */
  private ChangeStream read(Connection replication, String slotName, WalPosition after) {
    boolean isCopy = !slotName.equals(settings.slot());
    WalStream.Confirmations confirmations =
        new WalStream.Confirmations(
            this::requireNoStandbyConflict, isCopy ? lsn -> {} : this::awaitConfirmed);
    return connections.abortOnFailure(
        replication,
        "read the slot " + settings.slot(),
        connection -> {
          TimelineHistory server = TimelineHistory.of(connection);
          if (timelines == null) {
            timelines = server;
          }
          requireNoGap(server, after, TimelineHistory.currentFlushLsn(connection));
          long confirmed =
              isCopy
                  ? slot.copyConfirmedUpTo(connection, slotName, after)
                  : slot.confirmedUpTo(connection, after);
          publications.check(connection);
          ReplicationStart start = new ReplicationStart(slotName, confirmed, server, after);
          WalStream wal = new WalStream(connections, connection, start, confirmations);
          ChangeStream log =
              isCopy || settings.reader() == SourceReader.NATIVE
                  ? new WalReader(connections, wal, debezium).begin()
                  : readThroughEngine(wal, after);
          return heartbeats.addTo(log, start);
        });
  }

  private ChangeStream readThroughEngine(WalStream wal, WalPosition after) throws SQLException {
    ChangeStream log = PostgresEngineReader.start(connections, wal, debezium, settings);
    try {
      // The slot was free while the connector started, and the server would skip in silence.
      control.call(
          "look at the slot", with -> slot.copyConfirmedUpTo(with, settings.slot(), after));
      return log;
    } catch (RuntimeException e) {
      log.close();
      throw e;
    }
  }

  private void requireNoGap(TimelineHistory server, WalPosition after, long flushLsn) {
    Optional<String> gap = server.gap(after, flushLsn);
    if (gap.isPresent()) {
      throw after.gap(settings.slot(), gap.get());
    }
  }

  private void requireNoStandbyConflict() {
    control
        .call(READ_STANDBYS, SynchronousStandbys::conflict)
        .ifPresent(SynchronousStandbys::failAsOutage);
  }

  private void awaitConfirmed(long lsn) {
    if (!control.call("look at the slot", connection -> slot.awaitConfirmed(connection, lsn))) {
      LOG.debug("The server did not take the last acknowledgement in time");
    }
  }
}
