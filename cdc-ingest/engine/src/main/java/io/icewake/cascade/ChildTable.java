package io.icewake.cascade;

import io.icewake.rows.RowMapper;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.ForeignKey;
import io.icewake.source.ForeignKeyDecoder;
import io.icewake.source.LogEvent;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.spool.Spool;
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
 * A table that foreign keys may act on. From an ancestor's event that sets one off, it holds all
 * its events back until they are settled, since their order against the action matters.
 */
public final class ChildTable implements AutoCloseable {
  private static final long LEAST_MEMORY = 1 << 20;

  private final ForeignKeyDecoder decoder;
  private final Destination destination;
  private final Supplier<Spool> spools;
  private final long memoryBytes;
  private final CascadeJournal journal = new CascadeJournal();

  /** The tables whose cascaded changes it has relied on since the last cut. */
  private final Set<String> reliedOn = new HashSet<>();

  private @Nullable Spool held;
  private LogEvent.@Nullable TableEvent head;
  private boolean holdsNotice;
  private boolean waiting;
  private @Nullable Batch batch;
  private @Nullable Binding binding;

  private record Binding(
      List<ForeignKey> keys,
      RowMapper mapper,
      List<Reference> references,
      StoredColumns columns,
      DeletedRows deleted) {}

  /** Takes the memory that all tables' changes share. */
  public ChildTable(
      ForeignKeyDecoder decoder, Destination destination, Supplier<Spool> spools, long buffer) {
    this.decoder = decoder;
    this.destination = destination;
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
        && !holdsNotice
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
    holdsNotice |= event instanceof SchemaChangeEvent || cause instanceof SchemaChangeEvent;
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

  /** Whether it must neither commit nor pass a cut until it is next settled. */
  public boolean isWaiting() {
    return waiting || holdsNotice;
  }

  public void setWaiting(boolean forAnotherTable) {
    waiting = forAnotherTable;
  }

  /** Says whether any other table could read what actions do to this one. */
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
  public Optional<String> doubt() {
    return decoder.doubt();
  }

  /** Settles what it holds with no other table's help, for which it may come into doubt. */
  public void settleAlone() {
    new Settlement(List.of(this), Map.of(), id -> false).run();
  }

  /** Call it before the writer takes another shape. */
  public void beforeReshape() {
    if (batch != null) {
      batch.flush();
    }
  }

  public void reachedCut() {
    reliedOn.clear();
    if (binding != null) {
      binding.deleted.clear();
    }
  }

  @Override
  public void close() {
    release();
    journal.close();
  }

  String id() {
    return destination.table().id();
  }

  ForeignKeyDecoder decoder() {
    return decoder;
  }

  Destination destination() {
    return destination;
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

  public boolean holdsNotice() {
    return holdsNotice;
  }

  public Set<String> ancestors() {
    return decoder.keys().stream().map(ForeignKey::parent).collect(Collectors.toSet());
  }

  /** The tables whose cascaded changes may set off its keys, itself among them. */
  Set<String> middles() {
    return decoder.keys().stream().map(ForeignKey::child).collect(Collectors.toSet());
  }

  void settlingIn(@Nullable Batch open) {
    batch = open;
  }

  /** The oldest event that it holds. */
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

  boolean isInDoubt() {
    return decoder.doubt().isPresent();
  }

  /** A table in doubt needs only its past, and the schema changes that tell its copy's columns. */
  boolean ignores(LogEvent.TableEvent event) {
    return isInDoubt()
        && (event instanceof LogEvent.ParentEvent
            || !(destination.keepsPast() || event instanceof SchemaChangeEvent));
  }

  public void distrust(String reason) {
    decoder.distrust(reason);
  }

  void distrustKey(ForeignKey key, String unknown) {
    distrust(
        "its foreign key on %s was set off, and the mirror cannot tell %s"
            .formatted(String.join(", ", key.columns()), unknown));
  }

  List<Reference> references() {
    return binding().references;
  }

  List<Reference> searchableReferences() {
    return references().stream().filter(Reference::isSearchable).toList();
  }

  boolean isParentOf(Reference reference) {
    return reference.key().parent().equals(id());
  }

  StoredColumns columns() {
    return binding().columns;
  }

  List<Integer> key() {
    return binding().mapper.shape().key();
  }

  /** Empty, with the table in doubt, if the mirror cannot tell its present rows. */
  Optional<RowSearch> search(boolean repeated) {
    List<Integer> columns =
        searchableReferences().stream().flatMap(one -> one.positions().stream()).toList();
    Optional<RowSearch> search = destination.writer().search(columns, repeated);
    if (search.isEmpty()) {
      distrust("a foreign key was set off, and its history cannot tell the present rows");
    }
    return search;
  }

  void write(RowChange change, long timeMicros, boolean cascaded) {
    if ((!isInDoubt() || destination.keepsPast()) && !isRepeated(change, timeMicros, cascaded)) {
      destination.writer().apply(change, timeMicros);
      if (destination.writer().bufferedBytes() > memoryBytes) {
        destination.writer().spill();
      }
    }
  }

  void heard(long serial) {
    journal.heard(serial, columns());
  }

  void cascaded(Step.Action cause, @Nullable Object[] before, @Nullable Object @Nullable [] after) {
    if (!isInDoubt()) {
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

  /** To a mirror with a key, a second delete does no harm. */
  private boolean isRepeated(RowChange change, long timeMicros, boolean cascaded) {
    return !decoder.keys().isEmpty()
        && (destination.keepsPast() || key().isEmpty())
        && binding().deleted.isRepeated(change, timeMicros, cascaded);
  }

  @SuppressWarnings("ReferenceEquality") // Each is the same instance until it changes.
  private Binding binding() {
    List<ForeignKey> keys = decoder.keys();
    RowMapper mapper = destination.mapper();
    if (binding == null || binding.keys != keys || binding.mapper != mapper) {
      binding =
          new Binding(
              keys,
              mapper,
              keys.stream()
                  .filter(key -> key.child().equals(id()))
                  .map(key -> new Reference(this, key, decoder, destination))
                  .toList(),
              StoredColumns.of(destination.table().shape(), mapper.shape()),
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
    holdsNotice = false;
  }
}
