package io.icewake.writer.feed;

import io.icewake.writer.feed.ConsumerLag.State;
import io.icewake.writer.feed.FeedException.Reason;
import io.icewake.writer.retention.ConsumerTags;
import io.icewake.writer.retention.SnapshotRange;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotRef;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.jspecify.annotations.Nullable;

/**
 * The named consumers of one table. A consumer's position is a tag, and a table property says that
 * it exists, so that one whose tag has been removed is not taken for a new one.
 */
public final class Consumers {
  static final String PROPERTY = "icewake.consumer.";

  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,99}");
  private static final int MAX_ATTEMPTS = 30;

  private final ChangeFeed feed;
  private final TableOperations operations;

  Consumers(ChangeFeed feed, TableOperations operations) {
    this.feed = feed;
    this.operations = operations;
  }

  /**
   * Opens a consumer, new or not. This stores nothing.
   *
   * @param name up to 100 letters, digits, dots, dashes and underscores
   */
  public Subscription open(String name) {
    if (!NAME.matcher(name).matches()) {
      throw new FeedException(
          Reason.INVALID,
          "A consumer's name has 1 to 100 ASCII letters, digits, dots, dashes and underscores, and begins with a letter or digit.");
    }
    if (lag(feed.resolver().table(), name).state() == State.LOST) {
      throw new FeedException(
          Reason.PLACE_CHANGED,
          "The consumer %s of %s has lost its place: something has removed the tag %s."
              .formatted(name, feed.resolver().name(), ConsumerTags.POSITION + name));
    }
    return new Subscription(feed, this, name);
  }

  /** In the order of their names. */
  public List<ConsumerLag> list() {
    TableMetadata table = feed.resolver().table();
    return names(table).stream().map(name -> lag(table, name)).toList();
  }

  /** Drops a consumer, and tells whether there was one. */
  public boolean drop(String name) {
    feed.refresh();
    if (!names(feed.resolver().table()).contains(name)) {
      return false;
    }
    commit(
        table -> {},
        next ->
            next.removeRef(ConsumerTags.POSITION + name)
                .removeRef(ConsumerTags.READING + name)
                .removeRef(ConsumerTags.IN_FLIGHT + name)
                .removeProperties(Set.of(PROPERTY + name)),
        table -> !names(table).contains(name));
    return true;
  }

  /**
   * Changes the table's metadata, on condition that it still passes a check. The table's writer
   * commits at any time, so a conflict is tried again.
   *
   * @param succeeded tells by the table whether an attempt that seemed to fail has succeeded
   */
  void commit(
      Consumer<TableMetadata> check,
      UnaryOperator<TableMetadata.Builder> change,
      Predicate<TableMetadata> succeeded) {
    feed.refresh();
    for (int attempt = 1; ; attempt++) {
      TableMetadata base = feed.resolver().table();
      check.accept(base);
      try {
        operations.commit(base, change.apply(TableMetadata.buildFrom(base)).build());
        break;
      } catch (RuntimeException failure) {
        boolean again = failure instanceof CommitFailedException && attempt < MAX_ATTEMPTS;
        if (again) {
          long millis = ThreadLocalRandom.current().nextLong(10L * attempt);
          LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
        }
        feed.refresh();
        if (succeeded.test(feed.resolver().table())) {
          return;
        }
        if (!again) {
          check.accept(feed.resolver().table());
          throw failure;
        }
      }
    }
    feed.refresh();
  }

  static @Nullable Long tagged(TableMetadata table, String tag) {
    SnapshotRef ref = table.ref(tag);
    return ref == null ? null : Long.valueOf(ref.snapshotId());
  }

  private static ConsumerLag lag(TableMetadata table, String name) {
    Long place = tagged(table, ConsumerTags.POSITION + name);
    Long held = place == null ? tagged(table, ConsumerTags.READING + name) : place;
    if (place == null && table.properties().containsKey(PROPERTY + name)) {
      return new ConsumerLag(name, State.LOST, null, 0, null);
    }
    if (held == null) {
      return new ConsumerLag(name, State.STARTING, null, 0, null);
    }
    Snapshot own = table.snapshot(held);
    SnapshotRange unread = SnapshotRange.between(table, own, table.currentSnapshot());
    State state =
        place == null
            ? State.STARTING
            : switch (unread.ancestry()) {
              case CONTIGUOUS -> State.READING;
              case EXPIRED -> State.EXPIRED;
              case DIVERGED -> State.ROLLED_BACK;
            };
    List<Snapshot> commits = unread.commits();
    Snapshot oldest = state == State.READING ? commits.stream().findFirst().orElse(null) : own;
    Instant since = oldest == null ? null : Instant.ofEpochMilli(SnapshotRange.time(oldest));
    return new ConsumerLag(name, state, place, commits.size(), since);
  }

  private static Set<String> names(TableMetadata table) {
    Set<String> names = new TreeSet<>();
    after(PROPERTY, table.properties().keySet()).forEach(names::add);
    after(ConsumerTags.POSITION, table.refs().keySet()).forEach(names::add);
    after(ConsumerTags.READING, table.refs().keySet()).forEach(names::add);
    return names;
  }

  private static Stream<String> after(String prefix, Set<String> keys) {
    return keys.stream()
        .filter(key -> key.startsWith(prefix))
        .map(key -> key.substring(prefix.length()));
  }
}
