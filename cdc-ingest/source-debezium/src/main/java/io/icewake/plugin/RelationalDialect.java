package io.icewake.plugin;

import io.icewake.config.Settings;
import io.icewake.connect.EnvelopeDecoder;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.ConnectorPosition.Watermark;
import io.icewake.plugin.loader.ConnectorRun;
import io.icewake.plugin.loader.ConnectorTables;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.iceberg.util.DateTimeUtil;
import org.apache.kafka.connect.data.Schema;
import org.jspecify.annotations.Nullable;

/** Connectors that keep a model of their tables: SQL Server, Oracle, Db2 and the like. */
final class RelationalDialect implements ConnectorDialect {
  private final Settings settings;
  private final PluginConnector connector;

  /** A connector forgets a table's Connect schemas for a moment while it alters the table. */
  private final Map<String, CapturedTable> lastSeen = new ConcurrentHashMap<>();

  private volatile @Nullable Probe probe;

  private record Probe(Watermark time, List<CapturedTable> tables) {}

  RelationalDialect(Settings settings, PluginConnector connector) {
    this.settings = settings;
    this.connector = connector;
  }

  /** Starts a snapshot, and ends it as soon as it turns from the schemas to the rows. */
  @Override
  public List<CapturedTable> tables() {
    try (ConnectorRun task = connector.startSnapshot(null)) {
      List<SnapshotProgress> steps = List.of();
      while (!steps.contains(SnapshotProgress.IN_PROGRESS)
          && !steps.contains(SnapshotProgress.COMPLETED)) {
        steps =
            task.engine().poll(Duration.ofMillis(100)).stream().map(SnapshotProgress::of).toList();
      }
      List<CapturedTable> tables = tables(task);
      probe = new Probe(now(), tables);
      return tables;
    }
  }

  /** The log's task knows the tables as of its offset, which at a start may be long ago. */
  @Override
  public List<CapturedTable> pollSchemas(ConnectorLog log) {
    Probe last = probe;
    if (last == null) {
      return tables();
    }
    return log.position().isBefore(last.time()) ? last.tables() : tables(log.task());
  }

  @Override
  public List<CapturedTable> tables(ConnectorRun task) {
    List<CapturedTable> tables = new ArrayList<>();
    for (ConnectorTables.TableSchemas table : task.tables()) {
      Schema envelope = table.envelope();
      CapturedTable known =
          envelope == null || !settings.source().includes(table.schema(), table.name())
              ? lastSeen.get(table.identifier())
              : describe(table, envelope);
      if (known != null) {
        lastSeen.put(table.identifier(), known);
        tables.add(known);
      }
    }
    tables.sort(Comparator.comparing(CapturedTable::identifier));
    return tables;
  }

  @Override
  public List<Finding> findings() {
    return List.of(
        Finding.ok(
            "With a plug-in, a table's snapshots follow whole source transactions, and a restart repeats or skips a change only if the connector's own resumption does."),
        Finding.ok(
            "With a plug-in, the end of `run --once` and of a copy is judged by the source's clock or by 2 s of silence, so a copy's first snapshots may mix moments."),
        Finding.ok(
            "With a plug-in, a change that the connector does not report is not noticed, one that it fails on stops every table, `verify` cannot compare, and the connector may keep or make objects at the source."));
  }

  @Override
  public Watermark now() {
    return new Watermark(DateTimeUtil.microsFromInstant(Instant.now()));
  }

  @Override
  public TransactionFramer newFramer() {
    return new RelationalFramer(
        connector.connectorClass().matches(".*\\.(Postgres|MySql|MariaDb|Oracle)Connector"));
  }

  /** A second task would need a slot or a server id of its own. */
  @Override
  public boolean allowsSecondReader() {
    return false;
  }

  private CapturedTable describe(ConnectorTables.TableSchemas table, Schema envelope) {
    TableName name = new TableName(table.schema(), table.name());
    try {
      List<String> key = connector.options(name).key();
      EnvelopeDecoder decoder =
          EnvelopeDecoder.ofRows(envelope, table.key(), ConnectorSettings.PLACEHOLDER, key);
      if (decoder.shape().key().isEmpty()) {
        String cause = name + " has no key, so a plug-in's copy of it cannot be joined to the log.";
        String fix = "Give it a primary key, or name unique columns as its `key` under `tables`.";
        Finding keyless = Finding.warning(StandardErrorCode.TABLE_KEY_UNUSABLE, cause, fix);
        return CapturedTable.refused(name, table.identifier(), keyless);
      }
      PluginTableDetails details = PluginTableDetails.of(new ConnectorSchema(decoder), "");
      return new CapturedTable(name, table.identifier(), details, null, 0);
    } catch (UnreadableRecordException e) {
      return CapturedTable.refused(name, table.identifier(), e);
    }
  }
}
