package io.icewake.cascade;

import io.icewake.rows.RowMapper;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.ForeignKey;
import io.icewake.source.ForeignKeyDecoder;
import io.icewake.source.LogEvent;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.spool.EventSpool;
import io.icewake.writer.RowChange;
import io.icewake.writer.RowSearch;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A table that foreign keys may act on. Once an ancestor's event triggers one, the table holds back
 * all its events until they are resolved, since their order relative to the action matters.
 */
public final class ChildTable implements AutoCloseable {
  private static final long LEAST_MEMORY = 1 << 20;

  private final ForeignKeyDecoder decoder;
  private final CascadeTarget target;
  private final Supplier<EventSpool> spools;
  private final long memoryBytes;
  private final CascadeJournal journal = new CascadeJournal();

  /** The tables whose cascaded changes it has relied on since the last barrier. */
  private final Set<String> reliedOn = new HashSet<>();

  private @Nullable EventSpool held;
  private LogEvent.@Nullable TableEvent head;
  private boolean holdsSchemaChange;
  private boolean waiting;
  private @Nullable StepBatch batch;
  private @Nullable Binding binding;

  private record Binding(
      List<ForeignKey> keys,
      RowMapper mapper,
      List<BoundForeignKey> references,
      StoredColumns columns,
      DeletedRows deleted) {}

  /** The {@code buffer} is the size of {@code commit.buffer}, which all tables share. */
  public ChildTable(
      ForeignKeyDecoder decoder, CascadeTarget target, Supplier<EventSpool> spools, long buffer) {
    this.decoder = decoder;
    this.target = target;
    this.spools = spools;
    memoryBytes = Math.max(LEAST_MEMORY, buffer / 4);
  }

  /** Takes the table's next event, and returns false if that can be applied at once. */
  public boolean hold(LogEvent.TableEvent event) {
    if (ignores(event)) {
      return true;
    }
    LogEvent.TableEvent cause =
        event instanceof LogEvent.ParentEvent parent ? parent.event() : null;
    if (cause instanceof DataChangeEvent row
        && !holdsSchemaChange
        && decoder.parentChanges(row).isEmpty()) {
      return true;
    }
    if (!isHolding() && !(cause instanceof DataChangeEvent)) {
      return false;
    }
    if (held == null) {
      held = spools.get();
    }
    held.add(event);
    holdsSchemaChange |= event instanceof SchemaChangeEvent || cause instanceof SchemaChangeEvent;
    return true;
  }

  /**
   * Takes a change that was not held, and tells whether to leave it out as a row's second delete.
   */
  public boolean isRepeated(RowChange change, long timeMicros) {
    return isRepeated(change, timeMicros, false);
  }

  public boolean isHolding() {
    return held != null;
  }

  /** Whether the table may neither commit nor pass a barrier until it is next resolved. */
  public boolean isWaiting() {
    return waiting || holdsSchemaChange;
  }

  public void setWaiting(boolean forAnotherTable) {
    waiting = forAnotherTable;
  }

  /** Sets whether any descendant could read this table's cascaded changes. */
  public void keepJournal(boolean wanted) {
    journal.setWanted(wanted);
  }

  public boolean hasJournal() {
    return !journal.isEmpty();
  }

  public void clearJournal() {
    journal.clear();
  }

  /** Why the table must be copied again, if it must. */
  public Optional<String> resyncReason() {
    return decoder.doubt();
  }

  /** Resolves the held events without other tables' journals. The table may then need a resync. */
  public void resolveAlone() {
    new CascadeResolver(List.of(this), Map.of(), id -> false).run();
  }

  /** Must be called before the writer's schema changes. */
  public void beforeReshape() {
    if (batch != null) {
      batch.flush();
    }
  }

  public void reachedBarrier() {
    reliedOn.clear();
    if (binding != null) {
      binding.deleted.clear();
    }
  }

  @Override
  public void close() {
    release();
    journal.clear();
  }

  String id() {
    return target.table().id();
  }

  ForeignKeyDecoder decoder() {
    return decoder;
  }

  CascadeTarget target() {
    return target;
  }

  CascadeJournal journal() {
    return journal;
  }

  Set<String> reliedOn() {
    return reliedOn;
  }

  long memoryBytes() {
    return memoryBytes;
  }

  public boolean holdsSchemaChange() {
    return holdsSchemaChange;
  }

  public Set<String> ancestors() {
    return decoder.keys().stream().map(ForeignKey::parent).collect(Collectors.toSet());
  }

  /** The tables whose cascaded changes may trigger this table's keys, this table included. */
  Set<String> intermediates() {
    return decoder.keys().stream().map(ForeignKey::child).collect(Collectors.toSet());
  }

  void resolvingIn(@Nullable StepBatch open) {
    batch = open;
  }

  /** The oldest held event. */
  LogEvent.@Nullable TableEvent peek() {
    if (head == null && held != null) {
      if (held.isEmpty()) {
        release();
      } else {
        head = (LogEvent.TableEvent) held.take();
      }
    }
    return head;
  }

  void skip() {
    head = null;
  }

  boolean needsResync() {
    return decoder.doubt().isPresent();
  }

  /**
   * A table that awaits a resync needs schema changes, and its own rows only if it keeps old ones.
   */
  boolean ignores(LogEvent.TableEvent event) {
    return needsResync()
        && (event instanceof LogEvent.ParentEvent
            || !(target.keepsOldRows() || event instanceof SchemaChangeEvent));
  }

  public void requireResync(String reason) {
    decoder.distrust(reason);
  }

  void requireResyncForKey(ForeignKey key, String unknown) {
    requireResync(
        "its foreign key on %s was set off, and the mirror cannot tell %s"
            .formatted(String.join(", ", key.columns()), unknown));
  }

  List<BoundForeignKey> references() {
    return binding().references;
  }

  List<BoundForeignKey> searchableReferences() {
    return references().stream().filter(BoundForeignKey::isSearchable).toList();
  }

  boolean isParentOf(BoundForeignKey reference) {
    return reference.key().parent().equals(id());
  }

  StoredColumns columns() {
    return binding().columns;
  }

  List<Integer> key() {
    return binding().mapper.shape().key();
  }

  /** Empty, and the table then needs a resync, if the mirror cannot tell its current rows. */
  Optional<RowSearch> search(boolean repeated) {
    List<Integer> columns =
        searchableReferences().stream().flatMap(one -> one.positions().stream()).toList();
    Optional<RowSearch> search = target.writer().search(columns, repeated);
    if (search.isEmpty()) {
      requireResync("a foreign key was set off, and its history cannot tell the present rows");
    }
    return search;
  }

  void write(RowChange change, long timeMicros, boolean cascaded) {
    if ((!needsResync() || target.keepsOldRows()) && !isRepeated(change, timeMicros, cascaded)) {
      target.write(change, timeMicros);
      if (target.writer().bufferedBytes() > memoryBytes) {
        target.writer().spill();
      }
    }
  }

  void markSeen(long serial) {
    journal.markSeen(serial, columns());
  }

  void cascaded(
      CascadeStep.Action cause, @Nullable Object[] before, @Nullable Object @Nullable [] after) {
    if (!needsResync()) {
      journal.changed(
          cause.origin().serial(),
          Arrays.asList(before),
          after == null ? null : Arrays.asList(after));
      // The writer may change the arrays.
      write(
          after == null
              ? new RowChange.Delete(before.clone())
              : new RowChange.Update(before.clone(), after.clone()),
          cause.origin().timeMicros(),
          true);
    }
  }

  /** A second delete is harmless only in a {@code mirror} table with a key. */
  private boolean isRepeated(RowChange change, long timeMicros, boolean cascaded) {
    return !decoder.keys().isEmpty()
        && (target.keepsOldRows() || key().isEmpty())
        && binding().deleted.isRepeated(change, timeMicros, cascaded);
  }

  @SuppressWarnings("ReferenceEquality") // Each is the same instance until it changes.
  private Binding binding() {
    List<ForeignKey> keys = decoder.keys();
    RowMapper mapper = target.mapper();
    if (binding == null || binding.keys != keys || binding.mapper != mapper) {
      binding =
          new Binding(
              keys,
              mapper,
              keys.stream()
                  .filter(key -> key.child().equals(id()))
                  .map(key -> new BoundForeignKey(this, key))
                  .toList(),
              StoredColumns.of(target.table().shape(), mapper.shape()),
              new DeletedRows(mapper.shape().key(), memoryBytes / 4));
    }
    return binding;
  }

  private void release() {
    if (held != null) {
      held.close();
    }
    held = null;
    head = null;
    holdsSchemaChange = false;
  }
}
