package io.icewake.replication;

import static java.util.Objects.requireNonNullElse;

import io.icewake.catalog.InternalTables;
import io.icewake.source.TableName;
import io.icewake.state.TableCounters;
import io.icewake.synopsis.Moments;
import io.icewake.text.Units;
import io.icewake.writer.WriterStats;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps one table's {@link TableCounters} up to date across writers and restarts. */
final class TableMetrics {
  private static final Logger LOG = LoggerFactory.getLogger(TableMetrics.class);
  private static final long NONE = Long.MIN_VALUE;

  private final TableName name;
  private final Moments lags = new Moments();
  private WriterStats earlier;
  private WriterStats atLastCommit;
  private WriterStats stats;
  private long rejectedValues;
  private @Nullable Instant lastCommit;
  private long commits;
  private double commitSeconds;
  private Instant lastCut;
  private long oldestChangeMicros = NONE;
  private Instant asOf;
  private double lag;
  private double rate;

  TableMetrics(TableName name, TableCounters stored, Instant now) {
    this.name = name;
    earlier = stored.writer();
    atLastCommit = earlier;
    stats = earlier;
    rejectedValues = stored.rejectedValues();
    lastCommit = stored.lastCommit();
    commits = stored.commits();
    commitSeconds = stored.commitSeconds();
    asOf = requireNonNullElse(stored.asOf(), requireNonNullElse(lastCommit, now));
    lastCut = now;
  }

  void changed(long sourceTimeMicros) {
    if (oldestChangeMicros == NONE) {
      oldestChangeMicros = sourceTimeMicros;
    }
  }

  /** The next writer counts from nothing. */
  void writerClosed() {
    earlier = atLastCommit;
    oldestChangeMicros = NONE;
    rate = 0;
  }

  void read(ChangeApplier applier) {
    WriterStats now = applier.writer().stats();
    stats =
        new WriterStats(
            now.rows(),
            now.dataFiles(),
            now.deleteFiles(),
            earlier.changes() + now.changes(),
            earlier.positionDeletes() + now.positionDeletes(),
            earlier.equalityDeletes() + now.equalityDeletes(),
            earlier.deletesAvoided() + now.deletesAvoided(),
            now.indexBytes(),
            earlier.indexHits() + now.indexHits(),
            earlier.indexMisses() + now.indexMisses(),
            earlier.bytesWritten() + now.bytesWritten(),
            earlier.bytesRewritten() + now.bytesRewritten(),
            now.hotKeys());
  }

  void committed(ChangeApplier applier, boolean copy, Instant start, Instant end) {
    WriterStats before = atLastCommit;
    long rejectedBefore = rejectedValues;
    read(applier);
    atLastCommit = stats;
    rejectedValues = applier.rejected().count();
    long changes = stats.changes() - before.changes();
    lastCommit = end;
    commits++;
    commitSeconds += Math.max(0, Duration.between(start, end).toMillis()) / 1e3;
    rate = changes * 1e3 / Math.max(1, Duration.between(lastCut, end).toMillis());
    lastCut = end;
    lag =
        oldestChangeMicros == NONE
            ? 0
            : Math.max(0, end.toEpochMilli() / 1e3 - oldestChangeMicros / 1e6);
    oldestChangeMicros = NONE;
    if (copy) {
      LOG.info("{}: copy published, {}", name, Units.count(stats.rows(), "row"));
    } else {
      lags.add(lag);
      LOG.info(
          "{}: {}, {} position and {} equality deletes, in {} ms, lag {} s",
          name,
          Units.count(changes, "change"),
          stats.positionDeletes() - before.positionDeletes(),
          stats.equalityDeletes() - before.equalityDeletes(),
          Duration.between(start, end).toMillis(),
          Math.round(lag * 10) / 10.0);
    }
    if (rejectedValues > rejectedBefore) {
      LOG.warn(
          "{}: {} did not fit and became null; the originals are in {}",
          name,
          Units.count(rejectedValues - rejectedBefore, "value"),
          InternalTables.REJECTED_VALUES);
    }
  }

  /** A barrier found nothing to commit. */
  void idle(Instant now) {
    oldestChangeMicros = NONE;
    rate = 0;
    lastCut = now;
  }

  /** The table has all that the source had committed by this time. */
  void currentAsOf(Instant time) {
    asOf = time.isAfter(asOf) ? time : asOf;
  }

  /** The rows that readers have are older than this meter. */
  void staleSince(Instant time) {
    asOf = time;
  }

  TableCounters figures(long copiedRows, long rowsToCopy) {
    boolean known = lags.count() > 0;
    return new TableCounters(
        stats,
        rejectedValues,
        lastCommit,
        commits,
        commitSeconds,
        asOf,
        lag,
        known ? lags.mean() : 0,
        lags.count() > 1 ? lags.standardDeviation() : 0,
        rate,
        copiedRows,
        rowsToCopy);
  }
}
