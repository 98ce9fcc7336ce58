package io.icewake.mysql;

import static io.icewake.failure.StandardErrorCode.PIPELINE_BUSY;
import static io.icewake.failure.StandardErrorCode.SOURCE_CHANGED;
import static java.util.Objects.requireNonNullElse;

import io.icewake.config.Settings;
import io.icewake.config.SourceReader;
import io.icewake.failure.LogGapException;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.binlog.BinlogContinuity;
import io.icewake.mysql.binlog.BinlogSchemaChange;
import io.icewake.mysql.binlog.BinlogSettings;
import io.icewake.mysql.binlog.MergeTables;
import io.icewake.mysql.binlog.RowValueSource;
import io.icewake.mysql.binlog.TableAliases;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.catalog.ForeignKeyGraph;
import io.icewake.mysql.catalog.MysqlCatalog;
import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.connection.MysqlConnections;
import io.icewake.mysql.ddl.PartitionRows;
import io.icewake.mysql.debezium.BinlogConnectorRows;
import io.icewake.mysql.debezium.BinlogConnectorSettings;
import io.icewake.mysql.decode.BinlogRowDecoder;
import io.icewake.mysql.decode.DecoderContext;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.BinlogStatus;
import io.icewake.mysql.position.DeletedDomains;
import io.icewake.mysql.setup.MysqlServerChecks;
import io.icewake.mysql.setup.NamedLock;
import io.icewake.mysql.snapshot.MysqlSnapshot;
import io.icewake.mysql.types.MysqlCharsets;
import io.icewake.mysql.types.MysqlCollations;
import io.icewake.source.CaptureOptions;
import io.icewake.source.ChangeStream;
import io.icewake.source.ColumnMatch;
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
import io.icewake.text.Json;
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
import org.jspecify.annotations.Nullable;

/** A database of MySQL or MariaDB. The server says which it is, whatever the URL's scheme. */
public final class MysqlSource implements Source {
  private static final String LOOKING = "look at the binary log";

  private final Settings settings;
  private final BinlogSettings readerSettings;
  private final MysqlConnections connections;
  private final MysqlCatalog catalog;
  private final BinlogContinuity continuity;
  private final CapturedTables captured;
  private final DecoderContext decoding;
  private final BinlogClient log;
  private final NamedLock claim;
  private final MysqlSnapshot.Context copying;

  /** Holds the claim, and never waits for a table's lock. */
  private final SharedConnection control;

  private final SharedConnection metadata;

  /** The last end of the binlog that {@link #control} saw. */
  private @Nullable BinlogPosition lastEnd;

  /** Where the binlog was last opened. */
  private volatile @Nullable BinlogPosition opened;

  /** What the checkpoint keeps of the server's past, because its catalog may no longer show it. */
  record History(
      List<MergeTables.Stored> mergeTables,
      List<DeletedDomains.Deleted> deletedDomains,
      @Nullable List<TableAliases.StoredAlias> aliases) {}

  /** Does not connect yet. */
  public MysqlSource(Settings settings) {
    this.settings = settings;
    String database = settings.source().url().database();
    readerSettings = new BinlogSettings(settings.source().debezium());
    connections = new MysqlConnections(settings.source().url());
    control = new SharedConnection(connections::open, connections::failure);
    metadata = new SharedConnection(connections::open, connections::failure);
    captured = new CapturedTables(connections::server, database, this::isRead);
    catalog = new MysqlCatalog(settings, captured);
    continuity = new BinlogContinuity(connections);
    MysqlCharsets charsets = new MysqlCharsets(control);
    log = BinlogClient.of(connections, metadata, charsets, captured, continuity.domains());
    MysqlCollations collations = new MysqlCollations(control);
    decoding =
        new DecoderContext(
            log,
            metadata,
            collations,
            this::end,
            this::describe,
            table -> CaptureOptions.of(settings, table).confidential());
    Set<TableName> lockFirst = ConcurrentHashMap.newKeySet();
    copying = new MysqlSnapshot.Context(log, catalog, settings, lockFirst);
    claim = new NamedLock(control, database, settings.name());
  }

  @Override
  public DiscoveredTables inspect() {
    return metadata.call(
        "check the database",
        connection -> {
          List<Finding> findings = new ArrayList<>(readerSettings.findings());
          findings.addAll(checks(connection).all(continuity));
          if (usesDebezium()
              && findings.stream().noneMatch(one -> one.severity() == Finding.Severity.ERROR)) {
            findings.add(connectorSettings().check());
          }
          DiscoveredTables tables = catalog.discover(connection, "");
          findings.addAll(tables.findings());
          return new DiscoveredTables(
              tables.tables(), tables.leftOut(), findings, tables.estimatedRows());
        });
  }

  @Override
  public boolean claim() {
    return claim.acquire();
  }

  @Override
  public Optional<String> schemaHistory() {
    List<TableAliases.StoredAlias> aliases = log.aliases().stored();
    History history = new History(log.merges().stored(), continuity.domains().all(), aliases);
    boolean isEmpty =
        history.mergeTables.isEmpty() && history.deletedDomains.isEmpty() && aliases.isEmpty();
    return isEmpty ? Optional.empty() : Optional.of(Json.write(history));
  }

  @Override
  public void restoreSchemaHistory(String text) {
    History history = Json.read(text, History.class, "what the checkpoint keeps of the source");
    log.merges().restore(history.mergeTables());
    history.deletedDomains().forEach(continuity.domains()::add);
    log.aliases().restore(requireNonNullElse(history.aliases(), List.of()));
  }

  @Override
  public LogPosition initializeLog() {
    log.aliases().clear();
    return control.call(LOOKING, continuity::end);
  }

  @Override
  public DiscoveredTables discoverTables() {
    DiscoveredTables discovered =
        metadata.call(
            "list the tables",
            connection -> {
              List<Finding> faults = checks(connection).ofLog();
              if (!faults.isEmpty()) {
                throw SetupException.of(faults.stream().map(Finding::problem).toList());
              }
              BinlogPosition asOf = continuity.currentEnd(connection);
              DiscoveredTables found = catalog.discover(connection, asOf.text());
              log.aliases().notePoll(found.tables().stream().map(SourceTable::id), asOf);
              return found;
            });
    // Before a copy's snapshot is opened, so that the copy misses none of their changes.
    discovered.tables().forEach(table -> captured.watch(ancestors(table), this::end));
    return discovered;
  }

  /** Writes nothing: a reader gets a commit for every transaction of the server. */
  @Override
  public LogPosition heartbeat() {
    return end();
  }

  @Override
  public OptionalLong retainedLogBytes() {
    Map<String, Long> files = control.call(LOOKING, BinlogStatus::files);
    return OptionalLong.of(files.values().stream().mapToLong(size -> size).sum());
  }

  @Override
  public ChangeStream openLog(LogPosition after) {
    ChangeStream stream = openLog(after, usesDebezium());
    log.aliases().startAt((BinlogPosition) after);
    return stream;
  }

  private ChangeStream openLog(LogPosition after, boolean throughDebezium) {
    BinlogPosition start = require(after);
    opened = start;
    captured.watchFromStart(metadata.call("read the foreign keys", catalog::ancestors));
    log.merges().load(start, this::end);
    RowValueSource values =
        throughDebezium
            ? new BinlogConnectorRows(connectorSettings(), captured)
            : RowValueSource.DRIVER;
    return log.open(start, end(), readerSettings, values);
  }

  @Override
  public void checkLog(LogPosition after) {
    require(after);
  }

  /** There is nothing to hold: no reader frees the binlog. The tuned reader checks either one. */
  @Override
  public RetainedLog holdLog() {
    return after -> openLog(after, false);
  }

  @Override
  public SourceSnapshot openSnapshot() {
    return MysqlSnapshot.open(copying);
  }

  @Override
  public List<String> addedColumns(SourceTable earlier) {
    return MysqlTableDetails.of(earlier).addedColumns();
  }

  @Override
  public ColumnMatch columnMatch(SourceTable earlier) {
    MysqlTableDetails details = MysqlTableDetails.of(earlier);
    return switch (details.state()) {
      case KNOWN -> ColumnMatch.FOLLOWED;
      case GONE, RENAMED -> ColumnMatch.REPLACED;
      case LOST ->
          details.reason().equals(MysqlTableDetails.REPLACED)
              ? ColumnMatch.REPLACED
              : ColumnMatch.LOST;
    };
  }

  @Override
  public TableDecoder decoder(SourceTable table) {
    log.aliases().noteDecoder(table.id());
    return new BinlogRowDecoder(table, decoding);
  }

  @Override
  public Optional<SliceReader> sliceReader(SourceTable table) {
    return copying.sliceReader(table);
  }

  @Override
  public Slice droppedPartitions(SourceTable stored, SourceTable later) {
    return PartitionRows.dropped(
        MysqlTableDetails.of(stored).definition(), MysqlTableDetails.of(later).definition());
  }

  @Override
  public Optional<TableName> renamedTo(TableName name, String id, LogPosition since) {
    BinlogPosition after;
    List<BinlogSchemaChange> changes;
    try {
      after = require(since);
      changes = log.schemaChanges(after, end());
    } catch (LogGapException purged) {
      return Optional.empty();
    }
    return log.aliases()
        .follow(id, after.withPrepared(null), changes)
        .map(
            next ->
                metadata.call(
                    "look up a renamed table", connection -> catalog.spelt(connection, next)))
        .filter(next -> settings.source().includes(next.schema(), next.table()));
  }

  @Override
  public SourceTable renamed(SourceTable stored, TableName name) {
    MysqlTableDetails details = MysqlTableDetails.of(stored);
    String id = captured.id(name);
    ForeignKeyGraph keys = details.ancestry();
    return details
        .renamed(true, details.asOf())
        .with(keys == null ? null : keys.withId(stored.id(), id))
        .table(name, id);
  }

  @Override
  public Set<String> ancestors(SourceTable table) {
    return MysqlTableDetails.of(table).ancestors();
  }

  @Override
  public Optional<SourceTable> renumber(SourceTable scanned, SourceTable earlier) {
    MysqlTableDetails details =
        MysqlTableDetails.of(scanned).numberedLike(MysqlTableDetails.of(earlier));
    return Optional.of(details.table(scanned.name(), scanned.id()));
  }

  @Override
  public TableDetails details(TableName table, String json) {
    return Json.read(json, MysqlTableDetails.class, "the description of " + table);
  }

  @Override
  public LogPosition position(String text) {
    return BinlogPosition.parse(text);
  }

  @Override
  public boolean continues(LogPosition position) {
    return control.call(
        LOOKING, connection -> continuity.isInPast(connection, (BinlogPosition) position));
  }

  @Override
  public List<String> teardown() {
    if (!claim()) {
      throw new SetupException(
          PIPELINE_BUSY, "Another icewake process is running this pipeline.", "Stop it first.");
    }
    return List.of(
        "icewake keeps nothing in " + connections.server() + ", so nothing was dropped.");
  }

  @Override
  public void close() {
    claim.close();
    connections.close();
  }

  private boolean usesDebezium() {
    return settings.source().reader() == SourceReader.DEBEZIUM;
  }

  private BinlogConnectorSettings connectorSettings() {
    return new BinlogConnectorSettings(settings.source().url(), connections, readerSettings);
  }

  private MysqlServerChecks checks(Connection connection) throws SQLException {
    return new MysqlServerChecks(connection, connections.server(), captured.database());
  }

  private BinlogPosition require(LogPosition after) {
    return control.call(
        LOOKING, connection -> continuity.require(connection, (BinlogPosition) after));
  }

  /** Where case does not count, the binlog may spell a name otherwise than the settings do. */
  private boolean isRead(TableName table) {
    return connections.server().foldsNames()
        || settings.source().includes(table.schema(), table.table());
  }

  private BinlogPosition end() {
    return control.call(LOOKING, this::end);
  }

  private BinlogPosition end(Connection connection) throws SQLException {
    BinlogPosition end = continuity.currentEnd(connection);
    // A reset log would pass for one whose domains were all deleted, but for its file and offset.
    if (lastEnd != null && !(end.covers(lastEnd) && end.withGtids(null).covers(lastEnd))) {
      String cause = "The binary log has gone back from %s to %s.".formatted(lastEnd, end);
      throw new OutageException(SOURCE_CHANGED, cause, "");
    }
    BinlogPosition start = opened;
    if (start != null) {
      continuity.requireLogged(connection, start);
    }
    lastEnd = end;
    return end;
  }

  /** The position is taken afterwards, so that no change in the description lies past it. */
  private Optional<MysqlTableDetails> describe(TableName name) {
    return metadata
        .call("describe " + name, connection -> catalog.describe(connection, name))
        .map(definition -> MysqlTableDetails.known(definition, end().text()));
  }
}
