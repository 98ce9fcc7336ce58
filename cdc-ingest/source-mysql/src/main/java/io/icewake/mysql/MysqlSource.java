package io.icewake.mysql;

import io.icewake.config.Settings;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.jdbc.Session;
import io.icewake.mysql.catalog.Details;
import io.icewake.mysql.catalog.TableCatalog;
import io.icewake.mysql.connect.Connections;
import io.icewake.mysql.copy.SnapshotView;
import io.icewake.mysql.ddl.Definition;
import io.icewake.mysql.decode.AncestryCatalog;
import io.icewake.mysql.decode.CascadeDecoder;
import io.icewake.mysql.decode.RowDecoder;
import io.icewake.mysql.log.Binlog;
import io.icewake.mysql.log.Continuity;
import io.icewake.mysql.log.ParentTables;
import io.icewake.mysql.log.ReaderSettings;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.Binlogs;
import io.icewake.mysql.setup.Claim;
import io.icewake.mysql.setup.ServerChecks;
import io.icewake.mysql.types.Charsets;
import io.icewake.mysql.types.Collations;
import io.icewake.source.ColumnMatch;
import io.icewake.source.Finding;
import io.icewake.source.Inventory;
import io.icewake.source.Log;
import io.icewake.source.Position;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import io.icewake.source.View;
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
  private final String database;
  private final ReaderSettings reader;
  private final Connections connections;
  private final TableCatalog catalog;
  private final Continuity continuity;
  private final Charsets charsets;
  private final Collations collations;
  private final ParentTables parents;
  private final AncestryCatalog ancestries;
  private final Binlog log;
  private final Claim claim;
  private final Set<TableName> restless = ConcurrentHashMap.newKeySet();

  /** Holds the claim, and never waits for a table's lock. */
  private final Session control;

  private final Session surveys;

  /** The last end of the log that {@link #control} saw. */
  private @Nullable BinlogPosition lastEnd;

  /** Where the log was last opened. */
  private volatile @Nullable BinlogPosition opened;

  /** Does not connect yet. */
  public MysqlSource(Settings settings) {
    this.settings = settings;
    database = settings.source().url().database();
    reader = new ReaderSettings(settings.source().debezium());
    connections = new Connections(settings.source().url());
    control = new Session(connections::open, connections::failure);
    surveys = new Session(connections::open, connections::failure);
    parents = new ParentTables(connections::server, database, this::isRead);
    catalog = new TableCatalog(settings, connections, parents);
    continuity = new Continuity(connections);
    charsets = new Charsets(control);
    collations = new Collations(control);
    log = new Binlog(connections, surveys, charsets, database, parents, continuity.domains());
    ancestries = new AncestryCatalog(surveys, connections::server, log, this::end);
    claim = new Claim(control, database, settings.name());
  }

  @Override
  public Inventory inspect() {
    return surveys.call(
        "check the database",
        connection -> {
          List<Finding> findings = new ArrayList<>(reader.findings());
          findings.addAll(checks(connection).all(continuity));
          Inventory tables = catalog.survey(connection, "");
          findings.addAll(tables.findings());
          return new Inventory(tables.tables(), tables.leftOut(), findings, tables.estimatedRows());
        });
  }

  @Override
  public boolean claim() {
    return claim.take();
  }

  @Override
  public Optional<String> memory() {
    return new SourceMemory(log.merges().stored(), continuity.domains().all()).text();
  }

  @Override
  public void recall(String text) {
    SourceMemory memory = SourceMemory.parse(text);
    log.merges().recall(memory.mergeTables());
    memory.deletedDomains().forEach(continuity.domains()::add);
  }

  @Override
  public Position establish() {
    return control.call(LOOKING, continuity::end);
  }

  @Override
  public Inventory survey() {
    Inventory inventory =
        surveys.call(
            "survey the tables",
            connection -> {
              List<Finding> faults = checks(connection).ofLog();
              if (!faults.isEmpty()) {
                throw new SetupException(faults.stream().map(Finding::advice).toList());
              }
              return catalog.survey(connection, continuity.present(connection).text());
            });
    // Before a copy's view is opened, so that the copy misses none of their changes.
    inventory.tables().forEach(table -> parents.watch(ancestors(table), this::end));
    return inventory;
  }

  /** Writes nothing: a reader gets a commit for every transaction of the server. */
  @Override
  public Position heartbeat() {
    return end();
  }

  @Override
  public OptionalLong retainedLogBytes() {
    Map<String, Long> files = control.call(LOOKING, Binlogs::files);
    return OptionalLong.of(files.values().stream().mapToLong(size -> size).sum());
  }

  @Override
  public Log openLog(Position after) {
    BinlogPosition start = require(after);
    opened = start;
    parents.watchFromStart(surveys.call("read the foreign keys", catalog::ancestors));
    log.merges().load(start, this::end);
    return log.open(start, end(), this::isRead, reader);
  }

  @Override
  public void checkLog(Position after) {
    require(after);
  }

  /** There is nothing to hold: no reader frees the log. */
  @Override
  public SideLog holdLog() {
    return new SideLog() {
      @Override
      public Log open(Position after) {
        return openLog(after);
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public View openView() {
    return SnapshotView.open(
        new SnapshotView.Surroundings(
            connections, catalog, log, charsets, settings.source(), restless));
  }

  @Override
  public List<String> addedColumns(SourceTable earlier) {
    return Details.of(earlier).addedColumns();
  }

  @Override
  public ColumnMatch columnMatch(SourceTable earlier) {
    return RowDecoder.columnMatch(earlier);
  }

  @Override
  public TableDecoder decoder(SourceTable table) {
    TableName name = table.name();

    RowDecoder rows =
        new RowDecoder(
            table,
            new RowDecoder.Surroundings(connections::server, charsets, log, () -> describe(name)));
    return new CascadeDecoder(table, rows, ancestries, charsets, collations);
  }

  @Override
  public Set<String> ancestors(SourceTable table) {
    return Details.of(table).ancestors();
  }

  @Override
  public Optional<SourceTable> renumber(SourceTable scanned, SourceTable earlier) {
    Details details = Details.of(scanned);
    Definition numbered = details.definition().numberedLike(Details.of(earlier).definition());
    return Optional.of(
        Details.known(numbered, details.asOf())
            .with(details.ancestry())
            .table(scanned.name(), scanned.id()));
  }

  @Override
  public Position position(String text) {
    return BinlogPosition.parse(text);
  }

  @Override
  public boolean continues(Position position) {
    return control.call(
        LOOKING, connection -> continuity.isInPast(connection, (BinlogPosition) position));
  }

  @Override
  public List<String> teardown() {
    if (!claim()) {
      throw new SetupException("Another icewake process is running this pipeline. Stop it first.");
    }
    return List.of(
        "icewake keeps nothing in " + connections.server() + ", so nothing was dropped.");
  }

  @Override
  public void close() {
    claim.close();
    connections.close();
  }

  private ServerChecks checks(Connection connection) throws SQLException {
    return new ServerChecks(connection, connections.server(), database);
  }

  private BinlogPosition require(Position after) {
    return control.call(
        LOOKING, connection -> continuity.require(connection, (BinlogPosition) after));
  }

  /** Where case does not count, the log may spell a name otherwise than the settings do. */
  private boolean isRead(TableName table) {
    return connections.server().foldsNames()
        || settings.source().includes(table.schema(), table.table());
  }

  private BinlogPosition end() {
    return control.call(LOOKING, this::end);
  }

  private BinlogPosition end(Connection connection) throws SQLException {
    BinlogPosition end = continuity.present(connection);
    // A reset log would pass for one whose domains were all deleted, but for its file and offset.
    if (lastEnd != null && !(end.covers(lastEnd) && end.withGtids(null).covers(lastEnd))) {
      throw new OutageException(
          "The binary log has gone back from %s to %s.".formatted(lastEnd, end));
    }
    BinlogPosition start = opened;
    if (start != null) {
      continuity.requireLogged(connection, start);
    }
    lastEnd = end;
    return end;
  }

  /** The position is taken afterwards, so that no change in the description lies past it. */
  private Optional<SourceTable> describe(TableName name) {
    Optional<SourceTable> found =
        surveys.call("describe " + name, connection -> catalog.describe(connection, name, ""));
    return found.map(
        table ->
            Details.known(Details.of(table).definition(), heartbeat().text())
                .table(name, table.id()));
  }
}
