package io.icewake.plugin;

import io.icewake.config.Settings;
import io.icewake.connect.EnvelopeDecoder;
import io.icewake.connect.UnreadableRecordException;
import io.icewake.embedded.ConnectorFailures;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.embedded.ConnectorSetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.ConnectorPosition.Watermark;
import io.icewake.plugin.database.DatabaseQueries;
import io.icewake.plugin.database.PluginConnections;
import io.icewake.plugin.loader.ConnectorRun;
import io.icewake.plugin.loader.ConnectorTables;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import io.icewake.writer.TableShape;
import java.sql.Connection;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.iceberg.util.DateTimeUtil;
import org.apache.kafka.connect.data.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Connectors that keep a model of their tables. The connector gives each table's columns, and its
 * {@link DatabaseQueries} the rest.
 */
final class RelationalDialect implements ConnectorDialect {
  /** DDL under way can make a connector fail to read the schemas. */
  private static final int PROBE_ATTEMPTS = 3;

  private final Settings settings;
  private final PluginConnector connector;
  private final PluginConnections connections;
  private final DatabaseQueries database;
  private final LogMarks marks = new LogMarks();
  private final Object polling = new Object();

  /** A connector forgets a table's Connect schemas for a moment while it alters the table. */
  private final Map<String, CapturedTable> lastSeen = new ConcurrentHashMap<>();

  private volatile @Nullable Probe probe;
  private @Nullable Map<TableName, String> probedDefinitions;
  private @Nullable Watermark probedAt;

  private record Probe(ConnectorRun run, List<CapturedTable> tables) {}

  RelationalDialect(Settings settings, PluginConnector connector) {
    this.settings = settings;
    this.connector = connector;
    connections =
        new PluginConnections(this::connect, new ConnectorFailures(settings.source()::mask));
    database = DatabaseQueries.of(connector.connectorClass(), settings, connections);
  }

  @Override
  public List<CapturedTable> tables() {
    return reviewed(probe().tables(), false);
  }

  @Override
  public List<CapturedTable> pollSchemas(ConnectorLog log) {
    synchronized (polling) {
      return reviewed(
          database.definitions().map(this::probeIfChanged).orElseGet(() -> followed(log)), true);
    }
  }

  @Override
  public List<CapturedTable> tables(ConnectorRun run) {
    List<CapturedTable> tables = new ArrayList<>();
    for (ConnectorTables.TableSchemas table : run.tables()) {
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
  public Map<String, String> configure(Map<String, String> properties) {
    database.defaults().forEach(properties::putIfAbsent);
    return properties;
  }

  @Override
  public List<Finding> findings() {
    List<Finding> findings = new ArrayList<>(database.findings());
    findings.add(
        Finding.ok(
            "With a plug-in, a table's snapshots follow whole source transactions, and a change that the connector fails on stops every table."));
    findings.add(
        database.knowsLogEnd()
            ? Finding.ok(
                "icewake asks the database where its log ends, and which tables were replaced or are not logged.")
            : Finding.warning(
                StandardErrorCode.SOURCE_UNSUPPORTED,
                "icewake cannot ask this source where its log ends, so `run --once` and each copy wait for %d s of silence, and end early if the capture lags by more."
                    .formatted(RelationalFramer.MARGIN.toSeconds()),
                "Keep the capture's lag and the difference of the clocks below that. See docs/plugins.md for what else is not noticed."));
    return findings;
  }

  @Override
  public Watermark now() {
    return new Watermark(
        database.knowsLogEnd()
            ? marks.add(database.mark())
            : DateTimeUtil.microsFromInstant(Instant.now()));
  }

  @Override
  public TransactionFramer newFramer(ConnectorOffset from, ConnectorSchemaHistory history) {
    return new RelationalFramer(
        connector.connectorClass().matches(".*\\.(Postgres|MySql|Oracle)Connector"),
        database.knowsLogEnd() ? marks : null);
  }

  @Override
  public DatabaseQueries database() {
    return database;
  }

  @Override
  public void close() {
    connections.close();
  }

  /** Starts a snapshot, and ends it as soon as it turns from the schemas to the rows. */
  private Probe probe() {
    for (int attempt = 1; ; attempt++) {
      try (ConnectorRun run = connector.startSnapshot(null)) {
        List<SnapshotProgress> steps = List.of();
        while (!steps.contains(SnapshotProgress.IN_PROGRESS)
            && !steps.contains(SnapshotProgress.COMPLETED)) {
          connector.requireOpen();
          steps = run.poll().stream().map(SnapshotProgress::of).toList();
        }
        Probe next = new Probe(run, tables(run));
        probe = next;
        return next;
      } catch (ConnectorSetupException e) {
        if (probe == null || attempt == PROBE_ATTEMPTS) {
          throw e;
        }
      }
    }
  }

  private Probe lastProbe() {
    return Objects.requireNonNullElseGet(probe, this::probe);
  }

  private Connection connect() {
    ConnectorRun run = lastProbe().run();
    return run.plugin().call(run.model()::connect);
  }

  /** Such a connector's log shows a table or a column only with its next row. */
  private List<CapturedTable> probeIfChanged(Map<TableName, String> all) {
    Map<TableName, String> definitions = new HashMap<>(all);
    definitions.keySet().removeIf(name -> !settings.source().includes(name.schema(), name.table()));
    Probe last = definitions.equals(probedDefinitions) ? lastProbe() : probe();
    probedDefinitions = definitions;
    return last.tables();
  }

  /** The log's connector knows the tables as of its offset, which at a start may be long ago. */
  private List<CapturedTable> followed(ConnectorLog log) {
    Probe last = lastProbe();
    if (probedAt == null) {
      probedAt = now();
    }
    return log.position().isBefore(probedAt) ? last.tables() : tables(log.run());
  }

  private List<CapturedTable> reviewed(List<CapturedTable> tables, boolean capture) {
    Map<TableName, TableShape> shapes = new HashMap<>();
    for (CapturedTable table : tables) {
      if (table.details() != null) {
        shapes.put(table.name(), table.details().schema().shape());
      }
    }
    Map<TableName, DatabaseQueries.TableReview> reviews = database.review(shapes, capture);
    List<CapturedTable> reviewed = new ArrayList<>();
    for (CapturedTable table : tables) {
      DatabaseQueries.TableReview review = reviews.get(table.name());
      if (table.details() == null) {
        reviewed.add(table);
      } else if (review != null) {
        PluginTableDetails details =
            review.refusal() == null ? table.details().with(review.entry()) : null;
        reviewed.add(
            new CapturedTable(
                table.name(),
                table.identifier(),
                details,
                review.refusal(),
                review.estimatedRows()));
      }
    }
    return reviewed;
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
