package io.icewake.writer.feed;

import io.icewake.writer.feed.FeedException.Reason;
import io.icewake.writer.retention.ConsumerTags;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/**
 * One process's handle on a named consumer. Each move of its tag is conditional on the last, so of
 * two processes with one name, one fails, and no change goes unread.
 */
public final class Subscription {
  private final ChangeFeed feed;
  private final Consumers consumers;
  private final String name;
  private final String positionTag;
  private final String readingTag;
  private final String inFlightTag;
  private @Nullable Long place;

  /** Where a move that ended in an exception may yet have put the tag. */
  private @Nullable Long attempted;

  Subscription(ChangeFeed feed, Consumers consumers, String name) {
    this.feed = feed;
    this.consumers = consumers;
    this.name = name;
    this.positionTag = ConsumerTags.POSITION + name;
    this.readingTag = ConsumerTags.READING + name;
    this.inFlightTag = ConsumerTags.IN_FLIGHT + name;
    this.place = Consumers.tagged(feed.resolver().table(), positionTag);
  }

  /** The last snapshot that the consumer has finished, or empty if it is new. */
  public Optional<Point> place() {
    return Optional.ofNullable(place).map(Point.Id::new);
  }

  /** The end of a set that this consumer has {@linkplain #begin begun} and not finished. */
  public Optional<Point> unfinished() {
    return pointOf(readingTag);
  }

  /** The last commit past the place that was {@linkplain #announce announced}. */
  public Optional<Point> inFlight() {
    return pointOf(inFlightTag);
  }

  /**
   * Notes that the commits up to this one are about to be given out one by one. If that is cut
   * short, repeat them up to {@link #inFlight} before any net difference: one from the place would
   * not take back a row that came and went among them.
   */
  public void announce(ChangeSet last) {
    long id = last.to().snapshotId();
    if (!isInFlightBeyond(id)) {
      setTag(inFlightTag, id);
    }
  }

  /** The commits since the consumer's place. A new consumer gets the whole table instead. */
  public List<ChangeSet> unread() {
    refresh();
    if (place != null) {
      return feed.commits(new Point.Id(place), Point.Edge.LATEST);
    }
    Optional<ChangeSet> all = feed.all(unfinished().orElse(Point.Edge.LATEST));
    all.ifPresent(this::begin);
    return all.stream().toList();
  }

  /** Refreshes the feed, and fails if another process has moved or dropped this consumer. */
  public void refresh() {
    feed.refresh();
    check(feed.resolver().table());
  }

  /**
   * Notes the end of a whole table or a net difference before it is read, and has maintenance keep
   * that. If the read is cut short, repeat it up to {@link #unfinished}: a set with a later end
   * would not take back the rows that were given and have gone since.
   */
  public void begin(ChangeSet set) {
    Snapshot from = set.from();
    if (place == null && from != null) {
      startAt(new Point.Id(from.snapshotId()));
    }
    setTag(readingTag, set.to().snapshotId());
  }

  /** Gives a new consumer a place without reading up to it. The empty table needs none. */
  public void startAt(Point point) {
    if (place != null) {
      throw new IllegalStateException("The consumer " + name + " has begun before");
    }
    Snapshot snapshot = feed.resolver().find(point);
    if (snapshot != null) {
      moveTo(snapshot.snapshotId());
    }
  }

  /**
   * Moves the place to the end of a set. Call it once that set, and each before it, is safe
   * wherever it goes. After an outage it may be called again.
   */
  public void finish(ChangeSet set) {
    moveTo(set.to().snapshotId());
  }

  private Optional<Point> pointOf(String tag) {
    return Optional.ofNullable(Consumers.tagged(feed.resolver().table(), tag)).map(Point.Id::new);
  }

  private void setTag(String tag, long id) {
    consumers.commit(
        table -> check(table, id),
        next -> next.setRef(tag, SnapshotRef.tagBuilder(id).build()),
        table -> Objects.equals(Consumers.tagged(table, tag), id));
  }

  private void moveTo(long id) {
    consumers.commit(
        table -> {
          check(table, id);
          attempted = id;
        },
        next ->
            (isInFlightBeyond(id) ? next : next.removeRef(inFlightTag))
                .setRef(positionTag, SnapshotRef.tagBuilder(id).build())
                .removeRef(readingTag)
                .setProperties(
                    place == null ? Map.of(Consumers.PROPERTY + name, positionTag) : Map.of()),
        table -> Objects.equals(Consumers.tagged(table, positionTag), id));
    place = id;
    attempted = null;
  }

  private boolean isInFlightBeyond(long id) {
    TableMetadata table = feed.resolver().table();
    Long last = Consumers.tagged(table, inFlightTag);
    Snapshot snapshot = table.snapshot(id);
    return last != null
        && snapshot != null
        && table.snapshot(last).sequenceNumber() > snapshot.sequenceNumber();
  }

  private void check(TableMetadata table, long wanted) {
    check(table);
    if (table.snapshot(wanted) == null) {
      throw feed.resolver().missing(wanted);
    }
  }

  private void check(TableMetadata table) {
    Long found = Consumers.tagged(table, positionTag);
    if (found != null && found.equals(attempted)) {
      place = found;
    }
    if (!Objects.equals(found, place)) {
      throw new FeedException(
          Reason.PLACE_CHANGED,
          "The consumer %s of %s was %s by another process."
              .formatted(name, feed.resolver().name(), found == null ? "dropped" : "moved"));
    }
  }
}
