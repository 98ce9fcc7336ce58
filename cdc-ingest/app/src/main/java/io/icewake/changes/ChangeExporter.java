package io.icewake.changes;

import static io.icewake.app.AppErrorCode.CONSUMER_BROKEN;
import static io.icewake.app.AppErrorCode.invalidArgument;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.config.FeedSettings;
import io.icewake.failure.Backoff;
import io.icewake.failure.Failures;
import io.icewake.failure.SetupException;
import io.icewake.writer.feed.ChangeFeed;
import io.icewake.writer.feed.ChangeSet;
import io.icewake.writer.feed.FeedException;
import io.icewake.writer.feed.Point;
import io.icewake.writer.feed.Subscription;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.iceberg.Snapshot;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes a range to an output, and advances the consumer past what the output has taken. */
public final class ChangeExporter {
  private static final Logger LOG = LoggerFactory.getLogger(ChangeExporter.class);
  private static final Duration POLL = Duration.ofSeconds(1);
  private static final Backoff BACKOFF = new Backoff(POLL, Duration.ofSeconds(20));

  /** Advancing a consumer is a catalog commit, so it is done at most this often. */
  private static final Duration BETWEEN_MOVES = Duration.ofSeconds(1);

  /** Bounds the commits that a run with --net repeats after one that was cut short. */
  private static final int ANNOUNCED_AT_ONCE = 100;

  private final FeedSettings settings;
  private final ChangeFeed feed;
  private final ExportRequest request;
  private final Consumer<List<ChangeSet>> guard;
  private final ChangeOutput output;
  private final @Nullable Subscription consumer;
  private final CountDownLatch stopped = new CountDownLatch(1);

  /** Null for a new consumer, which begins with the whole table. */
  private @Nullable Point position;

  /**
   * Finds where to begin.
   *
   * @param guard sees each range before any of it is written, and may throw
   */
  public ChangeExporter(
      FeedSettings settings,
      ChangeFeed feed,
      ExportRequest request,
      Consumer<List<ChangeSet>> guard,
      ChangeOutput output) {
    this.guard = guard;
    this.settings = settings;
    this.feed = feed;
    this.request = request;
    this.output = output;
    this.consumer = request.consumer() == null ? null : feed.consumers().open(request.consumer());
    this.position = consumer == null ? Point.Edge.START : consumer.place().orElse(null);
    if (request.from() != null) {
      if (consumer != null && position != null) {
        throw invalidArgument(
            "The consumer %s has a place already.".formatted(request.consumer()),
            "Leave out --from to resume there, or drop the consumer first.");
      }
      position = feed.find(request.from()).map(ChangeExporter::at).orElse(Point.Edge.START);
    }
  }

  /** Returns at the end of the range, or when following, after {@link #stop}. */
  public void run() {
    if (consumer != null && request.net() && request.stream() != RowStream.ALL) {
      consumer.inFlight().ifPresent(this::repeatCommits);
      if (stopped.getCount() == 0) {
        return;
      }
    }
    Optional<Point> unfinished =
        consumer != null && request.stream() != RowStream.ALL && spansCommits()
            ? consumer.unfinished().filter(this::isOnTheWay)
            : Optional.empty();
    unfinished.ifPresent(this::deliver);
    if (unfinished.isEmpty() || stopped.getCount() > 0) {
      deliver(request.to());
    }
    while (request.follow() && pause(POLL)) {
      retryDuringOutage(consumer == null ? feed::refresh : consumer::refresh);
      deliver(request.to());
    }
  }

  /** Ends the run after the set under way. Any thread may call it. */
  public void stop() {
    stopped.countDown();
  }

  /** An earlier run may have written these, and a net difference knows nothing of that. */
  private void repeatCommits(Point last) {
    List<ChangeSet> sets;
    try {
      sets =
          feed.commits(
              Objects.requireNonNullElse(position, Point.Edge.START),
              isOnTheWay(last) ? last : request.to());
    } catch (FeedException e) {
      if (e.reason() != FeedException.Reason.BROKEN_RANGE) {
        throw e;
      }
      throw new SetupException(
          CONSUMER_BROKEN,
          "The last run of the consumer %s was cut short among commits that are now gone, so no difference can correct what it wrote."
              .formatted(request.consumer()),
          "Take the whole table with --stream all.",
          e);
    }
    deliver(sets, true);
  }

  private void deliver(Point end) {
    deliver(plan(end), !spansCommits() && request.stream() != RowStream.ALL);
  }

  private void deliver(List<ChangeSet> sets, boolean commitByCommit) {
    Subscription consumer = this.consumer;
    guard.accept(sets);
    if (consumer != null) {
      begin(consumer, sets, commitByCommit);
    }
    long moved = System.nanoTime();
    for (int i = 0; i < sets.size(); i++) {
      ChangeSet set = sets.get(i);
      if (consumer != null && commitByCommit && i % ANNOUNCED_AT_ONCE == 0) {
        ChangeSet horizon = sets.get(Math.min(i + ANNOUNCED_AT_ONCE, sets.size()) - 1);
        retryDuringOutage(() -> consumer.announce(horizon));
      }
      announceColumns(set);
      output.write(set, request.stream());
      position = at(set.to());
      boolean last = i + 1 == sets.size() || stopped.getCount() == 0;
      if (consumer != null && (last || System.nanoTime() - moved >= BETWEEN_MOVES.toNanos())) {
        output.sync();
        retryDuringOutage(() -> consumer.finish(set));
        moved = System.nanoTime();
      }
      if (last) {
        return;
      }
    }
  }

  private void begin(Subscription reader, List<ChangeSet> sets, boolean commitByCommit) {
    if (reader.place().isEmpty() && position instanceof Point.Id) {
      reader.startAt(position);
    }
    if (!sets.isEmpty() && (reader.place().isEmpty() || (spansCommits() && !commitByCommit))) {
      retryDuringOutage(() -> reader.begin(sets.get(0)));
    }
  }

  private boolean spansCommits() {
    return position == null || request.net();
  }

  /** After a rollback, the head is before a snapshot whose rows may have been given. */
  private boolean isOnTheWay(Point end) {
    return request.to() == Point.Edge.LATEST
        ? sequence(end) != sequence(request.to())
        : sequence(end) < sequence(request.to());
  }

  private long sequence(Point point) {
    return feed.find(point).map(Snapshot::sequenceNumber).orElse(0L);
  }

  private List<ChangeSet> plan(Point end) {
    if (position == null) {
      LOG.info("The consumer {} is new, and begins with the whole table", request.consumer());
      return feed.all(end).stream().toList();
    }
    if (request.stream() == RowStream.ALL) {
      // Refuses a range that ends before it begins.
      feed.net(position, end);
      return feed.all(end).stream().toList();
    }
    return request.net() ? feed.net(position, end).stream().toList() : feed.commits(position, end);
  }

  private static void announceColumns(ChangeSet set) {
    Snapshot from = set.from();
    if (from != null && from.schemaId() != null && from.schemaId() != set.schema().schemaId()) {
      LOG.info(
          "At snapshot {}, the columns by field id are: {}",
          set.to().snapshotId(),
          set.schema().columns().stream()
              .map(field -> field.fieldId() + " " + field.name() + " " + field.type())
              .collect(Collectors.joining(", ")));
    }
  }

  /** A follower waits out the catalog's outage. Only steps that write no output are repeated. */
  private void retryDuringOutage(Runnable step) {
    long start = System.nanoTime();
    for (int waits = 0; ; waits++) {
      try {
        step.run();
        return;
      } catch (RuntimeException e) {
        Duration waited = Duration.ofNanos(System.nanoTime() - start);
        if (!request.follow()
            || Failures.kind(e) != Failures.Kind.OUTAGE
            || waited.compareTo(settings.retry().giveUpAfter()) >= 0) {
          throw e;
        }
        LOG.warn("The catalog does not answer: {}", CatalogSecrets.problem(e, settings.target()));
        if (!pause(BACKOFF.delay(waits))) {
          throw e;
        }
      }
    }
  }

  /** Tells whether to go on. */
  private boolean pause(Duration time) {
    try {
      return !stopped.await(time.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("Interrupted while following", e);
    }
  }

  private static Point at(Snapshot snapshot) {
    return new Point.Id(snapshot.snapshotId());
  }
}
