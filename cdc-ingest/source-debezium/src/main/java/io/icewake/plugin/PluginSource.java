package io.icewake.plugin;

import static java.util.Objects.requireNonNull;

import io.icewake.config.PluginFolder;
import io.icewake.config.Settings;
import io.icewake.failure.OutageException;
import io.icewake.failure.SetupException;
import io.icewake.plugin.host.History;
import io.icewake.plugin.host.Offset;
import io.icewake.plugin.host.Plugin;
import io.icewake.source.ColumnMatch;
import io.icewake.source.Finding;
import io.icewake.source.Inventory;
import io.icewake.source.Log;
import io.icewake.source.Position;
import io.icewake.source.ScanException;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import io.icewake.source.View;
import io.icewake.writer.TableMode;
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
  private final Plugin plugin;
  private final Connector connector;
  private final Map<TableName, Integer> failedCopies = new ConcurrentHashMap<>();
  private volatile History history = new History();
  private volatile @Nullable ConnectorLog log;
  private volatile @Nullable ConnectorPosition start;
  private volatile @Nullable Comparison comparison;

  private PluginSource(Settings settings, Plugin plugin) {
    this.settings = settings;
    this.plugin = plugin;
    connector = new Connector(settings, plugin);
  }

  /** Gives a new source each time. They all share the plug-in's classes. */
  public static Supplier<Source> sources(Settings settings, PluginFolder folder) {
    Plugin plugin = new Plugin(folder, settings.source()::mask);
    return () -> new PluginSource(settings, plugin);
  }

  @Override
  public Inventory inspect() {
    List<Finding> findings = new ArrayList<>();
    String name = plugin.connectorClass() + " " + plugin.version();
    findings.add(
        new Finding(Finding.Severity.OK, null, "The plug-in is " + name + ".", "", List.of()));
    connector.validate();
    findings.addAll(connector.family().findings());
    return inventory(connector.family().tables(), findings);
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
  public Optional<String> memory() {
    return history.stored();
  }

  @Override
  public void recall(String memory) {
    history = History.of(memory);
  }

  /** Leaves the task running for {@link #openLog}. */
  @Override
  public Position establish() {
    history = new History();
    ConnectorPosition none =
        new ConnectorPosition(connector.stream(System.currentTimeMillis()), 0, 0, Offset.NONE, 0);
    ConnectorLog opened = connector.log(none, history);
    log = opened;
    return opened.position();
  }

  @Override
  public Log openLog(Position after) {
    ConnectorPosition from = (ConnectorPosition) after;
    start = from;
    if (log == null) {
      Optional<String> captured = capturedIfChanged(from.stream());
      ConnectorLog resumed = resume(after);
      captured.ifPresent(resumed::announce);
      log = resumed;
    }
    return requireNonNull(log);
  }

  @Override
  public void checkLog(Position after) {
    resume(after).close();
  }

  @Override
  public Inventory survey() {
    return inventory(connector.family().survey(requireNonNull(log)), List.of());
  }

  /** Writes nothing: the connector's own heartbeats bring the log there. */
  @Override
  public Position heartbeat() {
    return new ConnectorPosition.Mark(connector.family().now());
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
  public SideLog holdLog() {
    if (!connector.family().hasSideLog()) {
      throw new OutageException(
          "Could not compare: this connector cannot read its log beside the pipeline, so a difference could not be told from a change in flight. `icewake resync` makes a table equal to its source.");
    }
    Comparison next = new Comparison(connector);
    comparison = next;
    return next;
  }

  @Override
  public View openView() {
    ConnectorLog own = log;
    if (own == null) {
      Comparison side = requireNonNull(comparison);
      List<Family.Table> tables = connector.family().tables();
      return new SnapshotView(connector, settings, tables, side.mark(), side, new HashMap<>());
    }
    // Older changes may be those of a table that has since been dropped and made anew.
    List<Family.Table> tables = connector.family().survey(own);
    Map<String, Long> moves = own.moves();
    Position present = own.await(heartbeat());
    return new SnapshotView(
        connector, settings, tables, present, table -> settle(own, table, moves), failedCopies);
  }

  @Override
  public ColumnMatch columnMatch(SourceTable earlier) {
    return ColumnMatch.NAME;
  }

  @Override
  public TableDecoder decoder(SourceTable table) {
    return new LayoutFollower(
        table,
        TableMode.valueOf(
            settings.table(table.name().schema(), table.name().table()).mode().name()));
  }

  /** A column's id follows from its name, so it is the same in any description. */
  @Override
  public Optional<SourceTable> renumber(SourceTable scanned, SourceTable earlier) {
    return Optional.of(scanned);
  }

  @Override
  public Position position(String text) {
    if (!text.startsWith("{\"stream\"")) {
      throw new SetupException(
          "The mirror was not made through a plug-in. Restore source.url, or run `icewake resync --all`.");
    }
    return ConnectorPosition.parse(text);
  }

  /** Past the checkpoint, a replay counts alike only if the connector sends the same tables. */
  @Override
  public boolean continues(Position position) {
    ConnectorPosition from = start;
    ConnectorPosition.Stream stream = ((ConnectorPosition) position).stream();
    return from == null
        || (stream.began() == from.stream().began()
            && (!from.isBefore(position) || stream.equals(connector.stream(stream.began()))));
  }

  @Override
  public List<String> teardown() {
    return List.of(
        "icewake made nothing at this source.",
        "If the connector did, as PostgreSQL's makes the slot %s and the publication %s, drop that by hand."
            .formatted(
                settings.source().debezium().getOrDefault("slot.name", settings.source().slot()),
                settings
                    .source()
                    .debezium()
                    .getOrDefault("publication.name", settings.source().publication())));
  }

  @Override
  public void close() {
    try (connector) {
      Optional.ofNullable(log).ifPresent(Log::close);
    }
  }

  /**
   * A table that new filters leave out must lose its place in the log at once. Until a survey ends
   * it, it would pass for unchanged, and would carry on with a gap if the filters were put back.
   */
  private Optional<String> capturedIfChanged(ConnectorPosition.Stream stored) {
    if (stored.filters() == connector.stream(stored.began()).filters()) {
      return Optional.empty();
    }
    return Optional.of(
        LayoutFollower.captured(
            connector.family().tables().stream()
                .map(table -> ChangeEvents.id(table.name()))
                .toList()));
  }

  private ConnectorLog resume(Position after) {
    ConnectorPosition position = (ConnectorPosition) after;
    if (!position.stream().connector().equals(plugin.connectorClass())) {
      throw new SetupException(
          "The mirror was made by %s. Restore source.plugin, or run `icewake resync --all`."
              .formatted(position.stream().connector()));
    }
    return connector.log(position, history);
  }

  private static Inventory inventory(List<Family.Table> tables, List<Finding> findings) {
    Map<TableName, SourceTable> usable = new LinkedHashMap<>();
    Map<TableName, Finding> leftOut = new LinkedHashMap<>();
    Map<TableName, Long> estimates = new HashMap<>();
    for (Family.Table table : tables) {
      TableName name = table.name();
      Layout layout = table.layout();
      if (estimates.put(name, table.estimatedRows()) != null) {
        leftOut.put(
            name,
            new Finding(
                Finding.Severity.ERROR,
                name,
                "The connector captures a table " + name + " in several databases.",
                "Have it capture one.",
                List.of()));
      } else if (layout == null) {
        leftOut.put(name, requireNonNull(table.finding()));
      } else {
        usable.put(
            name, new SourceTable(name, ChangeEvents.id(name), layout.shape(), layout.text()));
      }
    }
    usable.keySet().removeAll(leftOut.keySet());
    return new Inventory(List.copyOf(usable.values()), leftOut, findings, estimates);
  }

  /** The pipeline applies the changes since the view's position on top of the copy. */
  private void settle(ConnectorLog own, TableName table, Map<String, Long> movesBefore) {
    own.await(heartbeat());
    // The copy may by now have another row under the old key, whose values it would pass on.
    String id = ChangeEvents.id(table);
    if (!Objects.equals(own.moves().get(id), movesBefore.get(id))) {
      throw new ScanException(
          "A row's key changed during the copy, and the source left out one of its large values. Have the source log whole old rows.",
          true);
    }
  }
}
