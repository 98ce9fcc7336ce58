package io.icewake.state;

import static java.util.Objects.requireNonNull;

import io.icewake.catalog.InternalTables;
import io.icewake.text.Json;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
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
 * Stores the {@link PipelineState} in a table's only snapshot, as a {@link StoredState}.
 *
 * <p>It is a snapshot and not a property because every catalog, REST included, can make a commit
 * conditional on the head of a branch. The table has no rows, and each snapshot replaces the last.
 */
public final class StateTable {
  private static final Schema SCHEMA =
      new Schema(Types.NestedField.optional(1, "unused", Types.StringType.get()));
  private static final int ATTEMPTS = 20;
  private static final int ROW_LINEAGE_FORMAT = 3;

  private final Catalog catalog;
  private final TableIdentifier name;
  private final HotKeyFile hotKeys = new HotKeyFile();
  private volatile @Nullable OpenTable table;
  private volatile Map.Entry<Long, StoredState> cached = Map.entry(-1L, StoredState.NONE);

  private record OpenTable(TableOperations operations, StateFiles files) {}

  private record Version(TableMetadata metadata, StoredState stored) {}

  public StateTable(Catalog catalog, String pipeline) {
    this.catalog = catalog;
    this.name = InternalTables.state(pipeline);
  }

  /** The present state. Creates nothing. */
  public PipelineState read() {
    return refresh().map(metadata -> load(metadata).stored.state()).orElse(PipelineState.EMPTY);
  }

  /** As {@link #read}, with the tables' hot keys, which cost one more call to the store. */
  public PipelineState readWithHotKeys() {
    PipelineState state = read();
    OpenTable open = table;
    return open == null ? state : HotKeyFile.addTo(state, open.files, open.operations.current());
  }

  /** The present owner, position and requests, even if the file with the rest is lost. */
  public PipelineState readWithoutTables() {
    return refresh()
        .map(TableMetadata::currentSnapshot)
        .map(snapshot -> StatePatch.head(StoredState.head(name, snapshot.summary())))
        .orElse(PipelineState.EMPTY);
  }

  /**
   * Changes the state, starting again whenever someone else was quicker.
   *
   * @param change must be harmless on a state that already has it, since a commit that is reported
   *     as a conflict may have landed
   */
  public PipelineState update(UnaryOperator<PipelineState> change) {
    OpenTable known = table;
    OpenTable open =
        known != null ? known : open(InternalTables.findOrCreate(catalog, name, SCHEMA));
    for (int attempt = 1; ; attempt++) {
      try {
        Version present =
            load(attempt == 1 ? open.operations.current() : open.operations.refresh());
        PipelineState changed = change.apply(present.stored.state());
        commit(open, present, changed);
        return changed;
      } catch (CommitFailedException | ValidationException e) {
        if (attempt == ATTEMPTS) {
          throw e;
        }
      }
    }
  }

  private void commit(OpenTable open, Version present, PipelineState changed) {
    TableMetadata base = present.metadata;
    if (changed.epoch() != present.stored.state().epoch()) {
      hotKeys.takeOver();
    }
    StoredState next =
        present.stored.next(
            changed,
            System.currentTimeMillis(),
            patch -> open.files.writeBase(open.operations, base, patch));
    Snapshot snapshot = successor(base, open.operations.newSnapshotId(), next);
    open.operations.commit(
        base,
        TableMetadata.buildFrom(base)
            .setBranchSnapshot(snapshot, SnapshotRef.MAIN_BRANCH)
            .removeSnapshots(base.snapshots())
            .build());
    cached = Map.entry(snapshot.snapshotId(), next);
    hotKeys.store(changed, open.files, base);
    Snapshot last = base.currentSnapshot();
    if (last != null && !last.manifestListLocation().equals(snapshot.manifestListLocation())) {
      open.files.sweep(base, snapshot.manifestListLocation());
    }
  }

  private Optional<TableMetadata> refresh() {
    OpenTable open = table;
    return open != null
        ? Optional.of(open.operations.refresh())
        : InternalTables.find(catalog, name).map(found -> open(found).operations.current());
  }

  private OpenTable open(Table found) {
    OpenTable open =
        new OpenTable(
            ((HasTableOperations) found).operations(), new StateFiles(catalog, name, found));
    table = open;
    return open;
  }

  /** The state of this version, or of a later one if a fold has since deleted its base. */
  private Version load(TableMetadata version) {
    OpenTable open = requireNonNull(table);
    TableMetadata metadata = version;
    while (metadata.currentSnapshot() != null) {
      Snapshot snapshot = metadata.currentSnapshot();
      Map.Entry<Long, StoredState> known = cached;
      Optional<StoredState> stored =
          snapshot.snapshotId() == known.getKey()
              ? Optional.of(known.getValue())
              : known.getValue().read(name, snapshot, open.files::readBase);
      if (stored.isPresent()) {
        cached = Map.entry(snapshot.snapshotId(), stored.get());
        return new Version(metadata, stored.get());
      }
      metadata = open.operations.refresh();
      Snapshot later = metadata.currentSnapshot();
      if (later != null && later.manifestListLocation().equals(snapshot.manifestListLocation())) {
        throw StoredState.damaged(
            "The file %s of %s is gone.".formatted(snapshot.manifestListLocation(), name));
      }
    }
    return new Version(metadata, StoredState.NONE);
  }

  private static Snapshot successor(TableMetadata base, long id, StoredState state) {
    Map<String, String> summary = new HashMap<>(state.summary());
    summary.put("operation", DataOperations.APPEND);
    Map<String, Object> snapshot = new HashMap<>();
    snapshot.put("snapshot-id", id);
    if (base.currentSnapshot() != null) {
      snapshot.put("parent-snapshot-id", base.currentSnapshot().snapshotId());
    }
    snapshot.put("sequence-number", base.nextSequenceNumber());
    snapshot.put("timestamp-ms", Math.max(System.currentTimeMillis(), base.lastUpdatedMillis()));
    snapshot.put("schema-id", base.currentSchemaId());
    snapshot.put("manifest-list", requireNonNull(state.base()).location());
    snapshot.put("summary", summary);
    if (base.formatVersion() >= ROW_LINEAGE_FORMAT) {
      snapshot.put("first-row-id", base.nextRowId());
      snapshot.put("added-rows", 0);
    }
    return SnapshotParser.fromJson(Json.write(snapshot));
  }
}
