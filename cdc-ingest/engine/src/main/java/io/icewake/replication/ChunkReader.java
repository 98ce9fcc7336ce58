package io.icewake.replication;

import io.icewake.rows.RowMapper;
import io.icewake.source.SourceSnapshot;
import io.icewake.writer.Load;
import io.icewake.writer.RowBuilder;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.iceberg.util.DateTimeUtil;
import org.jspecify.annotations.Nullable;

/** Reads one leg's chunks side by side, and now and then has what is read so far kept. */
final class ChunkReader {
  private static final Duration SHORTEST_PART = Duration.ofSeconds(2);

  /** A kill loses the open parts, which take about this share of the time that the copy has run. */
  private static final int PARTS_PER_COPY = 8;

  private final PipelineSession session;
  private final Target target;
  private final Deque<SourceSnapshot.Chunk> waiting = new ConcurrentLinkedDeque<>();
  private final Set<SourceSnapshot.Chunk> unread =
      Collections.synchronizedSet(new LinkedHashSet<>());

  /** A part ends together with its chunk's bookmark, or a later leg would read its rows twice. */
  private final ReadWriteLock ending = new ReentrantReadWriteLock();

  private final AtomicLong finishedRows = new AtomicLong();

  /**
   * Where the rows go, and how they get there.
   *
   * @param onRow may throw, to end the reading
   */
  record Target(
      Load load, Supplier<RowMapper> mappers, Instant time, Runnable onRow, long bufferBytes) {}

  /** Stores the finished parts' place. No part ends meanwhile. */
  interface Keeper {
    void keep(List<String> bookmarks, long rows);
  }

  ChunkReader(PipelineSession session, Target target, List<SourceSnapshot.Chunk> chunks) {
    this.session = session;
    this.target = target;
    waiting.addAll(chunks);
    unread.addAll(chunks);
  }

  boolean hasBookmarks() {
    return waiting.stream().allMatch(chunk -> chunk.bookmark().isPresent());
  }

  void readAll() {
    inParallel(
        () -> {
          for (SourceSnapshot.Chunk chunk; (chunk = waiting.poll()) != null; ) {
            read(chunk, null);
          }
        });
  }

  /**
   * Reads chunks that have bookmarks, and some rows however soon it is told to pause.
   *
   * @param began when the copy's first leg did
   * @return whether all are read
   */
  boolean readUntil(BooleanSupplier pause, Instant began, Keeper keeper) {
    Clock clock = session.clock();
    AtomicLong keptAt = new AtomicLong(clock.millis());
    inParallel(
        () -> {
          for (SourceSnapshot.Chunk chunk; (chunk = waiting.poll()) != null; ) {
            long start = clock.millis();
            long due =
                start
                    + Math.max(
                        SHORTEST_PART.toMillis(), (start - began.toEpochMilli()) / PARTS_PER_COPY);
            read(chunk, () -> pause.getAsBoolean() || clock.millis() >= due);
            if (pause.getAsBoolean()) {
              return;
            }
            if (!unread.isEmpty()
                && clock.millis() - keptAt.get() >= SHORTEST_PART.toMillis() / 2) {
              keptAt.set(clock.millis());
              keep(keeper);
            }
          }
        });
    return unread.isEmpty();
  }

  void keep(Keeper keeper) {
    ending.writeLock().lock();
    try {
      keeper.keep(
          unread.stream().map(chunk -> chunk.bookmark().orElseThrow()).toList(),
          finishedRows.get());
    } finally {
      ending.writeLock().unlock();
    }
  }

  private void inParallel(Runnable reading) {
    int threads = Math.min(waiting.size(), threads());
    Runnable stopping =
        () -> {
          try {
            reading.run();
          } catch (RuntimeException e) {
            waiting.clear();
            throw e;
          }
        };
    session.workers().inParallel(Collections.nCopies(threads, stopping), threads);
  }

  private void read(SourceSnapshot.Chunk chunk, @Nullable BooleanSupplier pause) {
    long[] rows = {0};
    try (Load.Part part = target.load.part(target.bufferBytes / threads())) {
      Runnable onRow =
          () -> {
            target.onRow.run();
            rows[0]++;
          };
      RowBuilder builder =
          target
              .mappers
              .get()
              .into(part::builder, DateTimeUtil.microsFromInstant(target.time), onRow);
      Optional<SourceSnapshot.Chunk> rest =
          chunk.readUntil(builder, pause == null ? () -> false : pause);
      if (pause == null && rest.isPresent()) {
        throw TableCopy.restart("it gave way to a statement that waited for its lock");
      }
      ending.readLock().lock();
      try {
        part.finish();
        finishedRows.addAndGet(rows[0]);
        rest.ifPresent(unread::add);
        unread.remove(chunk);
      } finally {
        ending.readLock().unlock();
      }
      rest.ifPresent(waiting::addFirst);
    }
  }

  private int threads() {
    return session.settings().source().copyThreads();
  }
}
