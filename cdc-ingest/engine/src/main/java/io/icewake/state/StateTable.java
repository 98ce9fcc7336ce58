package io.icewake.state;

import static io.icewake.failure.StandardErrorCode.STATE_DAMAGED;
import static io.icewake.failure.StandardErrorCode.STATE_FORMAT_UNSUPPORTED;

import io.icewake.catalog.InternalTables;
import io.icewake.failure.SetupException;
import io.icewake.text.Json;
import java.util.HashMap;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.iceberg.DataOperations;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotParser;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Stores the {@link PipelineState} in the summary of a table's only snapshot.
 *
 * <p>It is a snapshot and not a property because every catalog, REST included, can make a commit
 * conditional on the head of a branch. The table has no rows, so all snapshots share one empty
 * manifest list and each replaces the last: an update costs one metadata file and leaves nothing to
 * clean up.
 */
public final class StateTable {
  private static final String STATE = "icewake.state";
  private static final String VERSION = "icewake.state-version";
  private static final String SEED = "icewake.state-seed";
  private static final Schema SCHEMA =
      new Schema(Types.NestedField.optional(1, "unused", Types.StringType.get()));
  private static final int ATTEMPTS = 20;
  private static final int ROW_LINEAGE_FORMAT = 3;

  private final Catalog catalog;
  private final TableIdentifier name;
  private final HotKeyFile hotKeys = new HotKeyFile();
  private @Nullable Table table;
  private volatile Map.Entry<Long, PipelineState> cached = Map.entry(-1L, PipelineState.EMPTY);

  public StateTable(Catalog catalog, String pipeline) {
    this.catalog = catalog;
    this.name = InternalTables.state(pipeline);
  }

  /** The present state. Creates nothing. */
  public PipelineState read() {
    if (table != null) {
      return parse(operations(table).refresh().currentSnapshot());
    }
    table = InternalTables.find(catalog, name).orElse(null);
    return table == null ? PipelineState.EMPTY : parse(table.currentSnapshot());
  }

  /** As {@link #read}, with the tables' hot keys, which cost one more call to the store. */
  public PipelineState readWithHotKeys() {
    PipelineState state = read();
    return table == null ? state : HotKeyFile.addTo(state, table.io(), operations(table).current());
  }

  /**
   * Changes the state, starting again whenever someone else was quicker.
   *
   * @param change must be harmless on a state that already has it, since a commit that is reported
   *     as a conflict may have landed
   */
  public PipelineState update(UnaryOperator<PipelineState> change) {
    if (table == null) {
      table = InternalTables.findOrCreate(catalog, name, SCHEMA);
    }
    TableOperations operations = operations(table);
    for (int attempt = 1; ; attempt++) {
      try {
        TableMetadata base = attempt == 1 ? operations.current() : operations.refresh();
        if (base.currentSnapshot() == null) {
          // Iceberg would delete the manifest list of a commit that only seemed to fail.
          table
              .newFastAppend()
              .set(SEED, "true")
              .validateWith(ancestors -> !ancestors.iterator().hasNext())
              .deleteWith(path -> {})
              .commit();
          base = operations.refresh();
        }
        PipelineState present = parse(base.currentSnapshot());
        PipelineState changed = change.apply(present);
        if (changed.epoch() != present.epoch()) {
          hotKeys.takeOver();
        }
        Snapshot next = successor(base, operations.newSnapshotId(), changed);
        operations.commit(
            base,
            TableMetadata.buildFrom(base)
                .setBranchSnapshot(next, SnapshotRef.MAIN_BRANCH)
                .removeSnapshots(base.snapshots())
                .build());
        cached = Map.entry(next.snapshotId(), changed);
        hotKeys.store(changed, operations.io(), base);
        return changed;
      } catch (CommitFailedException | ValidationException e) {
        if (attempt == ATTEMPTS) {
          throw e;
        }
      }
    }
  }

  private static Snapshot successor(TableMetadata base, long id, PipelineState state) {
    Snapshot head = base.currentSnapshot();
    Map<String, String> summary = new HashMap<>();
    summary.put("operation", DataOperations.APPEND);
    summary.put(VERSION, Integer.toString(PipelineState.FORMAT_VERSION));
    summary.put(STATE, HotKeyFile.withoutHotKeys(state));
    Map<String, Object> snapshot = new HashMap<>();
    snapshot.put("snapshot-id", id);
    snapshot.put("parent-snapshot-id", head.snapshotId());
    snapshot.put("sequence-number", base.nextSequenceNumber());
    snapshot.put("timestamp-ms", Math.max(System.currentTimeMillis(), base.lastUpdatedMillis()));
    snapshot.put("schema-id", base.currentSchemaId());
    snapshot.put("manifest-list", head.manifestListLocation());
    snapshot.put("summary", summary);
    if (base.formatVersion() >= ROW_LINEAGE_FORMAT) {
      snapshot.put("first-row-id", base.nextRowId());
      snapshot.put("added-rows", 0);
    }
    if (head.keyId() != null) {
      snapshot.put("key-id", head.keyId());
    }
    return SnapshotParser.fromJson(Json.write(snapshot));
  }

  private PipelineState parse(@Nullable Snapshot snapshot) {
    if (snapshot == null) {
      return PipelineState.EMPTY;
    }
    Map.Entry<Long, PipelineState> known = cached;
    if (snapshot.snapshotId() != known.getKey()) {
      known = Map.entry(snapshot.snapshotId(), parse(snapshot.summary()));
      cached = known;
    }
    return known.getValue();
  }

  private PipelineState parse(Map<String, String> summary) {
    String json = summary.get(STATE);
    if (json == null) {
      if (summary.containsKey(SEED)) {
        return PipelineState.EMPTY;
      }
      throw new SetupException(
          STATE_DAMAGED,
          "Something other than icewake has written to %s.".formatted(name),
          "Drop that table, and run `icewake resync --all`.");
    }
    String version = summary.get(VERSION);
    String what = "the state in " + name;
    if ("1".equals(version)) {
      return Json.read(json, PipelineState.class, what).upgraded(Approvals.ofFormat1(json, what));
    }
    if (!Integer.toString(PipelineState.FORMAT_VERSION).equals(version)) {
      throw new SetupException(
          STATE_FORMAT_UNSUPPORTED,
          "%s has state format %s, and this release reads formats 1 to %d."
              .formatted(name, version, PipelineState.FORMAT_VERSION),
          "Upgrade icewake.");
    }
    return Json.read(json, PipelineState.class, what);
  }

  private static TableOperations operations(Table table) {
    return ((HasTableOperations) table).operations();
  }
}
