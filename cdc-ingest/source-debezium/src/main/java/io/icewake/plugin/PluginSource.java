package io.icewake.plugin;

import static java.util.Objects.requireNonNull;

import io.icewake.config.PluginFolder;
import io.icewake.config.Settings;
import io.icewake.connect.RecordErrorCode;
import io.icewake.embedded.ConnectorOffset;
import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.ConnectorPosition.StreamId;
import io.icewake.plugin.loader.ConnectorPlugin;
import io.icewake.plugin.loader.PluginErrorCode;
import io.icewake.source.ChangeStream;
import io.icewake.source.ColumnMatch;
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
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A Debezium connector from a plug-in folder. */
public final class PluginSource implements Source {
  private final Settings settings;
  private final ConnectorPlugin plugin;
  private final PluginConnector connector;
  private final Map<TableName, Integer> failedCopies = new ConcurrentHashMap<>();
  private volatile ConnectorSchemaHistory history = new ConnectorSchemaHistory();
  private volatile @Nullable ConnectorLog log;
  private volatile @Nullable ConnectorPosition start;
  private volatile @Nullable VerifyLog verifyLog;

  private PluginSource(Settings settings, ConnectorPlugin plugin) {
    this.settings = settings;
    this.plugin = plugin;
    connector = new PluginConnector(settings, plugin);
  }

  /** Gives a new source each time. They all share the plug-in's classes. */
  public static Supplier<Source> sources(Settings settings, PluginFolder folder) {
    ConnectorPlugin plugin = new ConnectorPlugin(folder, settings.source()::mask);
    return () -> new PluginSource(settings, plugin);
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

  /** Leaves the task running for {@link #openLog}. */
  @Override
  public LogPosition initializeLog() {
    history = new ConnectorSchemaHistory();
    StreamId stream = connector.stream(System.currentTimeMillis());
    ConnectorPosition none = new ConnectorPosition(stream, 0, 0, ConnectorOffset.NONE, 0);
    ConnectorLog opened = connector.openLog(none, history);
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
      ConnectorLog resumed = resume(from);
      if (refiltered) {
        resumed.announceFilters(captured);
      }
      log = resumed;
    }
    return requireNonNull(log);
  }

  @Override
  public void checkLog(LogPosition after) {
    resume((ConnectorPosition) after).close();
  }

  @Override
  public DiscoveredTables discoverTables() {
    return discovered(connector.dialect().pollSchemas(requireNonNull(log)), List.of());
  }

  /** Writes nothing: the connector's own heartbeats bring the log there. */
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
    if (!connector.dialect().allowsSecondReader()) {
      throw new OutageException(
          PluginErrorCode.VERIFY_UNSUPPORTED,
          "Could not compare: this connector cannot read its log beside the pipeline, so a difference could not be told from a change in flight.",
          "`icewake resync` makes a table equal to its source.");
    }
    VerifyLog next = new VerifyLog(connector);
    verifyLog = next;
    return next;
  }

  @Override
  public SourceSnapshot openSnapshot() {
    ConnectorLog stream = log;
    if (stream == null) {
      VerifyLog verify = requireNonNull(verifyLog);
      List<CapturedTable> tables = connector.dialect().tables();
      return new PluginSnapshot(
          connector, tables, verify.mark(), verify::requireUnchanged, new HashMap<>());
    }
    // Older changes may be those of a table that has since been dropped and made anew.
    List<CapturedTable> tables = connector.dialect().pollSchemas(stream);
    Map<String, Long> keyChanges = stream.partialKeyChanges();
    LogPosition present = stream.await(heartbeat());
    return new PluginSnapshot(
        connector, tables, present, table -> catchUp(stream, table, keyChanges), failedCopies);
  }

  @Override
  public ColumnMatch columnMatch(SourceTable earlier) {
    return ColumnMatch.NAME;
  }

  @Override
  public TableDecoder decoder(SourceTable table) {
    return new PluginTableDecoder(table, connector.options(table.name()).appendOnly());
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
    Map<String, String> own = settings.source().debezium();
    return List.of(
        "icewake made nothing at this source.",
        "If the connector did, as PostgreSQL's makes the slot %s and the publication %s, drop that by hand."
            .formatted(
                own.getOrDefault("slot.name", settings.source().slot()),
                own.getOrDefault("publication.name", settings.source().publication())));
  }

  @Override
  public void close() {
    try (connector) {
      Optional.ofNullable(log).ifPresent(ChangeStream::close);
    }
  }

  private ConnectorLog resume(ConnectorPosition position) {
    if (!position.stream().connector().equals(plugin.connectorClass())) {
      throw new SetupException(
          StandardErrorCode.SOURCE_CHANGED,
          "The mirror was made by %s.".formatted(position.stream().connector()),
          "Restore source.plugin, or run `icewake resync --all`.");
    }
    return connector.openLog(position, history);
  }

  private static DiscoveredTables discovered(List<CapturedTable> tables, List<Finding> findings) {
    Map<TableName, SourceTable> usable = new LinkedHashMap<>();
    Map<TableName, Finding> leftOut = new LinkedHashMap<>();
    Map<TableName, Long> estimates = new HashMap<>();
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
      }
    }
    usable.keySet().removeAll(leftOut.keySet());
    return new DiscoveredTables(List.copyOf(usable.values()), leftOut, findings, estimates);
  }

  /** The pipeline applies the changes since the snapshot's position on top of the copy. */
  private void catchUp(ConnectorLog stream, TableName table, Map<String, Long> keyChangesBefore) {
    stream.await(heartbeat());
    // The copy may by now have another row under the old key, whose values it would pass on.
    String id = EnvelopeConverter.tableId(table);
    if (!Objects.equals(stream.partialKeyChanges().get(id), keyChangesBefore.get(id))) {
      throw new ScanException(
          RecordErrorCode.RECORD_INCOMPLETE,
          "A row's key changed during the copy, and the source left out one of its large values.",
          "Have the source log whole old rows.",
          true);
    }
  }
}
