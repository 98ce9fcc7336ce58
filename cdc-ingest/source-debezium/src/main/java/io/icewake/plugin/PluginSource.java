package io.icewake.plugin;

import static java.util.Objects.requireNonNull;

import io.icewake.config.PluginFolder;
import io.icewake.config.Settings;
import io.icewake.connect.RecordErrorCode;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.ConnectorPosition.StreamId;
import io.icewake.plugin.database.CatalogEntry;
import io.icewake.plugin.database.DatabaseQueries;
import io.icewake.plugin.loader.ConnectorPlugin;
import io.icewake.source.ChangeStream;
import io.icewake.source.ColumnMatch;
import io.icewake.source.CopyThrottle;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.LogPosition;
import io.icewake.source.ScanException;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableDetails;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A Debezium connector from a plug-in folder. */
public final class PluginSource implements Source {
  private static final Logger LOG = LoggerFactory.getLogger(PluginSource.class);
  private static final Duration VISIBILITY_POLL = Duration.ofMillis(50);
  private static final int POLLS_BEFORE_NOTICE = 100;

  private final ConnectorPlugin plugin;
  private final PluginConnector connector;
  private final CopyThrottle throttle;
  private final Map<TableName, Integer> failedCopies = new ConcurrentHashMap<>();
  private volatile ConnectorSchemaHistory history = new ConnectorSchemaHistory();
  private volatile @Nullable ConnectorLog log;
  private volatile @Nullable ConnectorPosition start;

  private PluginSource(Settings settings, ConnectorPlugin plugin) {
    this.plugin = plugin;
    connector = new PluginConnector(settings, plugin);
    throttle = new CopyThrottle(settings.source());
  }

  /** Gives a new source each time. They all share the plug-in's classes. */
  public static Function<Settings, Source> sources(Settings settings, PluginFolder folder) {
    ConnectorPlugin plugin = new ConnectorPlugin(folder, settings.source()::mask);
    return current -> new PluginSource(current, plugin);
  }

  @Override
  public DiscoveredTables inspect() {
    String name = plugin.connectorClass() + " " + plugin.version();
    List<Finding> findings = new ArrayList<>(List.of(Finding.ok("The plug-in is " + name + ".")));
    connector.validate();
    findings.addAll(connector.dialect().findings());
    return discovered(connector.dialect().tables(), findings);
  }

  @Override
  public boolean claim() {
    return true;
  }

  @Override
  public boolean isClaimable() {
    return false;
  }

  @Override
  public Optional<String> schemaHistory() {
    return history.stored();
  }

  @Override
  public void restoreSchemaHistory(String stored) {
    history = ConnectorSchemaHistory.of(stored);
  }

  /** Leaves the connector running for {@link #openLog}. */
  @Override
  public LogPosition initializeLog() {
    connector.dialect().database().prepareLog();
    history = new ConnectorSchemaHistory();
    StreamId stream = connector.stream(System.currentTimeMillis());
    ConnectorPosition none = new ConnectorPosition(stream, 0, 0, ConnectorOffset.NONE, 0);
    ConnectorLog opened = connector.openLog(none, history, Map.of());
    log = opened;
    return opened.position();
  }

  @Override
  public ChangeStream openLog(LogPosition after) {
    ConnectorPosition from = (ConnectorPosition) after;
    start = from;
    if (log == null) {
      // A table that new filters leave out must lose its position at once. Until a schema poll ends
      // it, it would pass for unchanged, and would go on with a gap if the filters were put back.
      boolean refiltered = from.stream().filters() != connector.stream(0).filters();
      List<CapturedTable> captured = refiltered ? connector.dialect().tables() : List.of();
      ConnectorLog resumed = resume(from, Map.of());
      if (refiltered) {
        resumed.announceFilters(captured);
      }
      log = resumed;
    }
    return requireNonNull(log);
  }

  @Override
  public void checkLog(LogPosition after) {
    resume((ConnectorPosition) after, Map.of()).close();
  }

  @Override
  public DiscoveredTables discoverTables() {
    return discovered(connector.dialect().pollSchemas(requireNonNull(log)), List.of());
  }

  @Override
  public LogPosition heartbeat() {
    return connector.dialect().now();
  }

  @Override
  public OptionalLong retainedLogBytes() {
    return OptionalLong.empty();
  }

  @Override
  public boolean measuresLog() {
    return false;
  }

  @Override
  public RetainedLog holdLog() {
    DatabaseQueries.SecondReader reader = connector.dialect().database().holdLog();
    return new RetainedLog() {
      @Override
      public ChangeStream open(LogPosition after) {
        return resume((ConnectorPosition) after, reader.settings());
      }

      @Override
      public void close() {
        reader.release().run();
      }
    };
  }

  @Override
  public SourceSnapshot openSnapshot() {
    ConnectorLog stream = log;
    if (stream == null) {
      List<CapturedTable> tables = connector.dialect().tables();
      LogPosition present = heartbeat();
      awaitVisible();
      return new PluginSnapshot(
          connector, tables, present, table -> {}, new HashMap<>(), throttle::acquire);
    }
    // Older changes may be those of a table that has since been dropped and made anew.
    List<CapturedTable> tables = connector.dialect().pollSchemas(stream);
    Map<String, Long> partial = stream.partialChanges();
    LogPosition present = stream.await(heartbeat());
    awaitVisible();
    return new PluginSnapshot(
        connector,
        tables,
        present,
        table -> catchUp(stream, table, partial),
        failedCopies,
        throttle::acquire);
  }

  @Override
  public ColumnMatch columnMatch(SourceTable earlier) {
    return ColumnMatch.NAME;
  }

  @Override
  public TableDecoder decoder(SourceTable table) {
    boolean appendOnly = connector.options(table.name()).appendOnly();
    return connector.dialect().decoder(new PluginTableDecoder(table, appendOnly));
  }

  @Override
  public TableDetails details(TableName table, String json) {
    return Json.read(json, PluginTableDetails.class, "a table's description");
  }

  /** A column's id follows from its name, so it is the same in any description. */
  @Override
  public Optional<SourceTable> renumber(SourceTable scanned, SourceTable earlier) {
    return Optional.of(scanned);
  }

  @Override
  public LogPosition position(String text) {
    if (!text.startsWith("{\"stream\"")) {
      throw new SetupException(
          StandardErrorCode.SOURCE_CHANGED,
          "The mirror was not made through a plug-in.",
          "Restore source.url, or run `icewake resync --all`.");
    }
    return Json.read(text, ConnectorPosition.class, "the connector's position");
  }

  /** Past the checkpoint, a replay counts alike only if the connector sends the same tables. */
  @Override
  public boolean continues(LogPosition position) {
    ConnectorPosition from = start;
    StreamId stream = ((ConnectorPosition) position).stream();
    return from == null
        || (stream.began() == from.stream().began()
            && (!from.isBefore(position) || stream.equals(connector.stream(stream.began()))));
  }

  @Override
  public List<String> teardown() {
    return connector.dialect().database().teardown();
  }

  @Override
  public void close() {
    try (connector) {
      Optional.ofNullable(log).ifPresent(ChangeStream::close);
    }
  }

  private ConnectorLog resume(ConnectorPosition position, Map<String, String> overrides) {
    if (!position.stream().connector().equals(plugin.connectorClass())) {
      throw new SetupException(
          StandardErrorCode.SOURCE_CHANGED,
          "The mirror was made by %s.".formatted(position.stream().connector()),
          "Restore source.plugin, or run `icewake resync --all`.");
    }
    return connector.openLog(position, history, overrides);
  }

  private void awaitVisible() {
    AtomicInteger polls = new AtomicInteger();
    Runnable pause =
        () -> {
          connector.requireOpen();
          if (polls.incrementAndGet() == POLLS_BEFORE_NOTICE) {
            LOG.info(
                "A snapshot waits for transactions that are writing, or that wait for a synchronous replica.");
          }
          LockSupport.parkNanos(VISIBILITY_POLL.toNanos());
        };
    connector.dialect().database().awaitVisible(pause);
  }

  private static DiscoveredTables discovered(List<CapturedTable> tables, List<Finding> findings) {
    Map<TableName, SourceTable> usable = new LinkedHashMap<>();
    Map<TableName, Finding> leftOut = new LinkedHashMap<>();
    Map<TableName, Long> estimates = new HashMap<>();
    List<Finding> all = new ArrayList<>(findings);
    for (CapturedTable table : tables) {
      TableName name = table.name();
      PluginTableDetails details = table.details();
      if (estimates.put(name, table.estimatedRows()) != null) {
        String cause = "The connector captures a table " + name + " in several databases.";
        String fix = "Have it capture one.";
        leftOut.put(name, Finding.error(StandardErrorCode.SETTING_UNUSABLE, cause, fix).on(name));
      } else if (details == null) {
        leftOut.put(name, requireNonNull(table.refusal()));
      } else {
        String id = EnvelopeConverter.tableId(name);
        usable.put(name, new SourceTable(name, id, details.schema().shape(), details));
        CatalogEntry entry = details.catalog();
        if (entry != null && !entry.unloggedColumns().isEmpty()) {
          String cause =
              "%s is mirrored without these generated columns, which the log does not carry: %s."
                  .formatted(name, String.join(", ", entry.unloggedColumns()));
          String fix = "Compute them when reading.";
          all.add(Finding.warning(StandardErrorCode.COLUMN_UNSUPPORTED, cause, fix).on(name));
        }
      }
    }
    usable.keySet().removeAll(leftOut.keySet());
    return new DiscoveredTables(List.copyOf(usable.values()), leftOut, all, estimates);
  }

  /** The pipeline applies the changes since the snapshot's position on top of the copy. */
  private void catchUp(ConnectorLog stream, TableName table, Map<String, Long> partialBefore) {
    stream.await(heartbeat());
    // The copy may by now have a later value or another row, which the change would pass on.
    String id = EnvelopeConverter.tableId(table);
    if (!Objects.equals(stream.partialChanges().get(id), partialBefore.get(id))) {
      throw new ScanException(
          RecordErrorCode.RECORD_INCOMPLETE,
          "A row changed during the copy, and the source left out one of its large values.",
          "Have the source log whole old rows.",
          true);
    }
  }
}
