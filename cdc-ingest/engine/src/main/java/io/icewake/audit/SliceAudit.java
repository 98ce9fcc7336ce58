package io.icewake.audit;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.icewake.concurrent.Workers;
import io.icewake.replication.PipelineSession;
import io.icewake.replication.ReplicatorHandle;
import io.icewake.replication.SliceWindow;
import io.icewake.replication.Slices;
import io.icewake.source.LogPosition;
import io.icewake.source.SliceReader;
import io.icewake.source.TableName;
import io.icewake.source.ValueCodec;
import io.icewake.text.Units;
import io.icewake.writer.Column;
import io.icewake.writer.Slice;
import io.icewake.writer.TableShape;
import io.icewake.writer.scratch.RecordFile;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compares one slice of a table with the source, and repairs it. Its steps take turns between a
 * worker, which asks the source, and the table's inbox.
 *
 * <p>Equal digests settle a piece. Unequal ones prove nothing, since the mirror is behind the
 * source. So those pieces are read through a {@link SliceWindow}, which writes what still differs
 * once the log has had its say.
 */
final class SliceAudit implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SliceAudit.class);

  private final PipelineSession session;
  private final ReplicatorHandle table;
  private final Supplier<Collection<List<ReplicatorHandle>>> groups;
  private final AuditPlanner planner;
  private final @Nullable String cursor;
  private final RecordFile rows = new RecordFile("The rows that the audit has read cannot be kept");
  private final AtomicLong sourceMillis = new AtomicLong();
  private final AtomicLong mirrorMillis = new AtomicLong();

  /** The step under way, which gives the next. */
  private CompletableFuture<Step> running = CompletableFuture.completedFuture(this::open);

  private volatile @Nullable SliceWindow window;
  private volatile @Nullable Outcome outcome;

  /** Runs on the pipeline's thread, between two transactions. Null if it must wait for the log. */
  private interface Step {
    @Nullable CompletableFuture<Step> start(LogPosition log);
  }

  /** What became of the slice. */
  sealed interface Outcome {}

  record Compared(AuditPlanner.Plan plan, long repairedRows) implements Outcome {}

  /** The table has changed or stopped meanwhile, so the slice must be compared again. */
  record Lapsed() implements Outcome {}

  record Failed(RuntimeException cause) implements Outcome {}

  /** The mirror has a key twice, which only a copy mends. */
  record Duplicated() implements Outcome {}

  SliceAudit(
      PipelineSession session,
      ReplicatorHandle table,
      Supplier<Collection<List<ReplicatorHandle>>> groups,
      AuditPlanner planner,
      @Nullable String cursor) {
    this.session = session;
    this.table = table;
    this.groups = groups;
    this.planner = planner;
    this.cursor = cursor;
  }

  /** Starts the next step if it can. Call it between transactions, until it gives the outcome. */
  Optional<Outcome> advance(LogPosition log) {
    if (!Workers.hasSucceeded(running)) {
      return Optional.empty();
    }
    if (outcome == null) {
      running = requireNonNullElse(Workers.result(running).start(log), running);
      return Optional.empty();
    }
    return Optional.of(outcome);
  }

  /** Null until its last step has run. */
  @Nullable Outcome outcome() {
    return outcome;
  }

  Duration sourceTime() {
    return Duration.ofMillis(sourceMillis.get());
  }

  Duration mirrorTime() {
    return Duration.ofMillis(mirrorMillis.get());
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // A step that is under way still has the rows.
  public void close() {
    Optional.ofNullable(window).ifPresent(SliceWindow::close);
    running.whenComplete((step, failure) -> rows.close());
  }

  private CompletableFuture<Step> open(LogPosition log) {
    return table.ask(
        replicator -> {
          SliceWindow opened = replicator.openWindow().orElse(null);
          window = opened;
          return opened == null ? end(new Lapsed()) : unused -> atSource(() -> digest(opened));
        },
        groups.get());
  }

  private Step digest(SliceWindow open) {
    SliceReader source =
        session
            .source()
            .sliceReader(open.table())
            .orElseThrow(() -> new NotAuditableException("its source cannot read a part of it"));
    long start = session.clock().millis();
    AuditPlanner.Plan plan =
        planner.next(source, open, cursor, table.status().checkpoint().figures().writer().rows());
    if (plan.fromMirror()) {
      long listing = Math.max(0, session.clock().millis() - start);
      sourceMillis.addAndGet(-listing);
      mirrorMillis.addAndGet(listing);
    }
    // A hashed column has a negative id, and the source does not know the secret.
    SliceReader.Digester digester =
        plan.columns().stream().allMatch(id -> id > 0)
            ? source.digester(plan.columns()).orElse(null)
            : null;
    if (plan.pieces().isEmpty()) {
      return end(new Compared(plan, 0));
    }
    List<SliceReader.Digest> digests =
        digester == null ? List.of() : digester.digests(plan.pieces());
    return unused ->
        atMirror(
            open,
            () -> {
              List<Slice> unequal =
                  digester == null ? plan.pieces() : unequal(open, plan, digester, digests);
              if (unequal.isEmpty()) {
                return end(new Compared(plan, 0));
              }
              Slice suspect = union(unequal);
              open.watch(suspect);
              return later -> atSource(() -> read(open, source, plan, suspect));
            });
  }

  private static List<Slice> unequal(
      SliceWindow open,
      AuditPlanner.Plan plan,
      SliceReader.Digester digester,
      List<SliceReader.Digest> digests) {
    TableShape shape = open.shape();
    List<Integer> ids = shape.columns().stream().map(Column::id).toList();
    int[] positions = plan.columns().stream().mapToInt(ids::indexOf).toArray();
    List<Predicate<@Nullable Object[]>> pieces =
        plan.pieces().stream().map(piece -> piece.bind(shape)).toList();
    long[] counts = new long[pieces.size()];
    long[] sums = new long[pieces.size()];
    int[] piece = {0};
    // If the source has rows among the archived ones, their piece is unequal and is read.
    open.scan(
        union(plan.pieces()).without(open.archived()),
        row -> {
          // Rows mostly come in the order of the pieces.
          while (!pieces.get(piece[0]).test(row)) {
            piece[0] = (piece[0] + 1) % pieces.size();
          }
          counts[piece[0]]++;
          sums[piece[0]] +=
              digester.hash(Arrays.stream(positions).mapToObj(at -> row[at]).toArray());
        });
    return IntStream.range(0, pieces.size())
        .filter(at -> counts[at] != digests.get(at).rows() || sums[at] != digests.get(at).sum())
        .mapToObj(plan.pieces()::get)
        .toList();
  }

  private Step read(SliceWindow open, SliceReader source, AuditPlanner.Plan plan, Slice suspect) {
    // A read first waits for the table's writers, which costs the source nothing. Finding its first
    // row costs no more than the digests did.
    long free =
        session.clock().millis() + Math.max(sourceMillis.get(), AuditPlanner.STATEMENT.toMillis());
    try {
      source.read(
          suspect,
          row -> {
            if (rows.size() == 0) {
              uncount(free);
            }
            rows.append(out -> ValueCodec.writeTuple(row, out));
          });
    } finally {
      if (rows.size() == 0) {
        uncount(free);
      }
    }
    Instant time = session.clock().instant();
    LogPosition heartbeat = session.source().heartbeat();
    return log ->
        log.isBefore(heartbeat) ? null : atMirror(open, () -> replace(open, plan, suspect, time));
  }

  /** Takes the time since a moment, if that has passed, out of the source's. */
  private void uncount(long since) {
    sourceMillis.addAndGet(-Math.max(0, session.clock().millis() - since));
  }

  private Step replace(SliceWindow open, AuditPlanner.Plan plan, Slice suspect, Instant time) {
    Iterable<@Nullable Object[]> read =
        () -> {
          RecordFile.Reader reader = rows.reader();
          return LongStream.range(0, rows.size())
              .<@Nullable Object[]>mapToObj(
                  at -> reader.next(in -> requireNonNull(ValueCodec.readTuple(in))))
              .iterator();
        };
    OptionalLong repaired = open.replace(suspect, read, time);
    if (repaired.orElse(0) > 0) {
      LOG.warn(
          "{}: the audit repaired {} that differed from the source. Either something wrote to the source past its log, or this is a bug in icewake.",
          table.name(),
          Units.count(repaired.getAsLong(), "row"));
    }
    if (repaired.isPresent()) {
      return end(new Compared(plan, repaired.getAsLong()));
    }
    return end(
        open.scan(suspect, row -> {})
            ? new Duplicated()
            : new Failed(
                new NotAuditableException(
                    "its stored rows do not tell which rows and values are the present ones")));
  }

  /** Neighbouring ranges become one, and so do all lists of keys. */
  private static Slice union(List<Slice> pieces) {
    if (pieces.get(0) instanceof Slice.Values first) {
      Set<List<@Nullable Object>> keys = new LinkedHashSet<>();
      pieces.forEach(piece -> keys.addAll(((Slice.Values) piece).tuples()));
      return new Slice.Values(first.columns(), keys);
    }
    return pieces.stream().reduce(Slice.none(), Slices::union);
  }

  private Step end(Outcome result) {
    outcome = result;
    return log -> null;
  }

  private CompletableFuture<Step> atSource(Supplier<Step> work) {
    return session
        .workers()
        .inBackground(
            () -> {
              try {
                return timed(sourceMillis, work);
              } catch (RuntimeException e) {
                return end(new Failed(e));
              }
            });
  }

  private CompletableFuture<Step> atMirror(SliceWindow open, Supplier<Step> work) {
    List<TableName> held =
        groups.get().stream()
            .filter(group -> group.contains(table))
            .findAny()
            .orElse(List.of(table))
            .stream()
            .map(ReplicatorHandle::name)
            .toList();
    return table.ask(
        replicator ->
            replicator
                .through(open, held, () -> timed(mirrorMillis, work))
                .orElseGet(() -> end(new Lapsed())),
        groups.get());
  }

  private Step timed(AtomicLong millis, Supplier<Step> work) {
    long start = session.clock().millis();
    try {
      return work.get();
    } finally {
      millis.addAndGet(Math.max(0, session.clock().millis() - start));
    }
  }
}
