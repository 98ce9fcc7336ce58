package io.icewake.postgres.snapshot;

import static java.util.Objects.requireNonNull;

import io.icewake.postgres.catalog.DescribedTable;
import io.icewake.postgres.catalog.PgAttribute;
import io.icewake.postgres.catalog.PostgresDetails;
import io.icewake.postgres.catalog.RelationDefinition;
import io.icewake.postgres.catalog.RelationDefinition.KeyOrigin;
import io.icewake.postgres.catalog.TypeChanges;
import io.icewake.postgres.connection.PgSql;
import io.icewake.postgres.connection.ServerEncoding;
import io.icewake.postgres.slice.SliceConditions;
import io.icewake.postgres.snapshot.CopyChunkPlanner.Part;
import io.icewake.postgres.snapshot.TableHeaps.Heap;
import io.icewake.postgres.types.NumericDigits;
import io.icewake.source.CaptureOptions;
import io.icewake.source.ScanException;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceSnapshot.Chunk;
import io.icewake.source.SourceSnapshot.ScanTarget;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.writer.Slice;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One table in a snapshot. */
final class PostgresTableScan implements SourceSnapshot.Scan {
  private final TableName name;
  private final CopyContext context;
  private final CopySessionPool pool;
  private final ScanFailures failures;
  private final ScanSessions sessions;
  private final Consumer<PostgresTableScan> onClose;
  private @Nullable Locked locked;
  private @Nullable SourceTable table;
  private @Nullable CopyReader reader;
  private @Nullable List<List<Part>> plan;

  /** What is known once the table is locked. */
  private record Locked(
      DescribedTable table, TableHeaps heaps, CopyChunkPlanner planner, ServerEncoding encoding) {}

  /** Takes the name under which the snapshot is exported. */
  PostgresTableScan(
      TableName name,
      CopyContext context,
      CopySessionPool pool,
      String snapshot,
      Consumer<PostgresTableScan> onClose) {
    this.name = name;
    this.context = context;
    this.pool = pool;
    this.failures = context.failures(name);
    this.sessions = new ScanSessions(pool, snapshot, failures);
    this.onClose = onClose;
  }

  /** Locks and checks a table as the snapshot has it. The caller closes the scan if that fails. */
  void prepare(DescribedTable then, int threads) {
    try {
      lock(then);
    } catch (SQLException e) {
      throw sessions.translate(e);
    }
    locked =
        sessions.query(
            connection -> {
              if (!context.catalog().isUntouched(connection, then)) {
                requireReadableNow(then);
              }
              TableHeaps heaps = new TableHeaps(connection, then);
              CaptureOptions options = CaptureOptions.of(context.settings(), name);
              return new Locked(
                  then,
                  heaps,
                  new CopyChunkPlanner(then, heaps, threads, options.confidential()),
                  ServerEncoding.of(connection, context.connections()));
            });
    adopt(then.table());
  }

  @Override
  public SourceTable table() {
    return requireNonNull(table);
  }

  @Override
  public long bytes() {
    return locked().heaps.expandedBytes();
  }

  @Override
  public Optional<SourceTable> chooseTypes(ScanTarget given) {
    // A resync forgets the stored digits, which are all that is known of the measured rows.
    ScanTarget target =
        given.unmeasured().equals(Slice.all())
            ? given
            : new ScanTarget(
                given.stored(), given.pinned(), given.keepsRows(), false, given.unmeasured());
    List<PgAttribute> numerics = TypeChanges.toMeasure(table(), target);
    Slice rows =
        numerics.stream().allMatch(column -> isStored(column, target))
            ? target.unmeasured()
            : Slice.all();
    Map<Integer, NumericDigits> digits =
        numerics.isEmpty() || rows.equals(Slice.none())
            ? Map.of()
            : sessions.query(
                ScanPlan.WHOLE, with -> ValueQueries.digits(with, heapsWith(with, rows), numerics));
    adopt(TypeChanges.forCopy(table(), target, digits).table(name, table().id()));
    return Optional.of(table());
  }

  @Override
  public boolean isAwaited() {
    return sessions.isAwaited();
  }

  @Override
  public List<Chunk> chunks() {
    if (plan == null) {
      requireUniqueKeys(SliceConditions.EVERY_ROW);
      plan = sessions.query(with -> locked().planner.plan(with, all(with), false));
    }
    return chunksOf(plan);
  }

  @Override
  public Optional<List<Chunk>> chunks(Slice slice) {
    SliceConditions conditions =
        sessions.query(
            ScanPlan.WHOLE, with -> new SliceConditions(with, table(), slice.columnIds()));
    String condition = conditions.covering(slice);
    if (condition.equals(SliceConditions.EVERY_ROW)) {
      return Optional.empty();
    }
    requireUniqueKeys(condition);
    TableHeaps heaps = locked().heaps;
    if (conditions.isFoundByKey(slice, !locked().table.partitioned())) {
      String from = heaps.whole().where(condition).rows();
      return Optional.of(List.of(rows -> reader().read(ScanPlan.LOOKUP, from, 0, rows, true)));
    }
    return Optional.of(
        chunksOf(
            sessions.query(
                ScanPlan.WHOLE,
                with -> {
                  List<Heap> touched = heaps.each(with, heaps.matching(with, condition));
                  List<Heap> filtered = touched.stream().map(one -> one.where(condition)).toList();
                  return locked().planner.plan(with, filtered, true);
                })));
  }

  @Override
  public Optional<List<Chunk>> resume(List<String> bookmarks) {
    return sessions.query(with -> locked().planner.resume(with, bookmarks)).map(this::chunksOf);
  }

  /** See {@link ScanSessions#yieldLock}. */
  void yieldLock(Set<Integer> blockers) {
    sessions.yieldLock(blockers);
  }

  @Override
  public void close() {
    sessions.end("the copy was stopped");
    onClose.accept(this);
  }

  private List<Chunk> chunksOf(List<List<Part>> chunks) {
    return chunks.stream()
        .<Chunk>map(parts -> new RangeChunk(locked().planner, reader(), parts))
        .toList();
  }

  private List<Heap> all(Connection connection) throws SQLException {
    return locked().heaps.each(connection, locked().heaps.oids());
  }

  private void adopt(SourceTable described) {
    table = described;
    reader =
        new CopyReader(described, locked().heaps, locked().encoding, sessions, context.pacer());
  }

  private List<Heap> heapsWith(Connection connection, Slice rows) throws SQLException {
    String condition = new SliceConditions(connection, table(), rows.columnIds()).covering(rows);
    TableHeaps heaps = locked().heaps;
    return condition.equals(SliceConditions.EVERY_ROW)
        ? all(connection)
        : heaps.each(connection, heaps.matching(connection, condition));
  }

  private boolean isStored(PgAttribute column, ScanTarget target) {
    SourceTable stored = target.stored();
    return stored != null
        && stored.id().equals(table().id())
        && PostgresDetails.of(stored).columns().hasWithType(column)
        && !PostgresDetails.of(stored).stored().pinned().contains(column.number());
  }

  /** Refuses rows whose key, which only the partitions enforce, occurs twice in the table. */
  private void requireUniqueKeys(String condition) {
    DescribedTable then = locked().table;
    if (then.definition().keyOrigin() == KeyOrigin.PARTITIONS) {
      sessions
          .query(
              ScanPlan.WHOLE,
              with -> ValueQueries.repeatedKey(with, then, locked().heaps.whole(), condition))
          .ifPresent(
              problem -> {
                throw new ScanException(problem, false);
              });
    }
  }

  private void lock(DescribedTable then) throws SQLException {
    String table = (then.partitioned() ? "" : "ONLY ") + PgSql.identifier(name);
    try {
      sessions.lock(
          then.refusal().isEmpty() ? "LOCK TABLE " + table + " IN ACCESS SHARE MODE" : "");
    } catch (SQLException e) {
      if (ScanFailures.NO_PRIVILEGE.equals(e.getSQLState())) {
        // It was revoked since the snapshot, and the table goes on by itself after a new grant.
        requireReadableNow(then);
      }
      throw e;
    }
  }

  private void requireReadableNow(DescribedTable then) throws SQLException {
    DescribedTable now =
        pool.atPresent(connection -> context.catalog().describe(connection, name))
            .orElseThrow(() -> failures.retryable("it was dropped or renamed"));
    if (now.refusal().isPresent()) {
      // Temporary: the next schema poll leaves the table out until it is fixed.
      throw new ScanException(now.refusal().get().problem(), true);
    }
    if (then.refusal().isPresent()
        || !now.leaves().equals(then.leaves())
        || !now.table().id().equals(then.table().id())
        || !keepsRows(then.definition(), now.definition())) {
      throw failures.retryable("it was altered, rewritten or truncated after the copy began");
    }
  }

  /**
   * Whether a snapshot's columns still give the rows that it had. A rewrite or a TRUNCATE hides
   * them from every earlier snapshot, but a new column, default, constraint or enum label does no
   * harm.
   */
  private static boolean keepsRows(RelationDefinition then, RelationDefinition now) {
    for (PgAttribute column : then.columns().attributes()) {
      if (now.columns().find(column.number()).filter(column::looksLike).isEmpty()
          || !Objects.equals(
              then.refined().get(column.number()), now.refined().get(column.number()))) {
        return false;
      }
    }
    return TableStorage.of(then).equals(TableStorage.of(now))
        && then.typeParts().entrySet().stream()
            .allMatch(
                type ->
                    now.typeParts()
                        .getOrDefault(type.getKey(), List.of())
                        .containsAll(type.getValue()));
  }

  private Locked locked() {
    return requireNonNull(locked);
  }

  private CopyReader reader() {
    return requireNonNull(reader);
  }
}
