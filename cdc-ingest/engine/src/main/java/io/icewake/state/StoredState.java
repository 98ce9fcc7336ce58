package io.icewake.state;

import static io.icewake.failure.StandardErrorCode.STATE_DAMAGED;
import static io.icewake.failure.StandardErrorCode.STATE_FORMAT_UNSUPPORTED;

import io.icewake.failure.SetupException;
import io.icewake.text.Json;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.catalog.TableIdentifier;
import org.jspecify.annotations.Nullable;

/**
 * A state as one snapshot stores it: its head and a delta in the summary, and the base of that
 * delta in the manifest list.
 *
 * <p>Each commit repeats the delta. It is folded into a new base once those repeats have cost as
 * much as the fold does, so all writing stays within a constant factor of the least possible. Costs
 * are counted in entries rather than bytes where they can be, which random ids do not sway.
 *
 * @param base null in formats 1 and 2, whose summaries hold everything
 */
record StoredState(PipelineState state, Map<String, String> summary, @Nullable Base base) {
  static final StoredState NONE = new StoredState(PipelineState.EMPTY, Map.of(), null);

  private static final String HEAD = "icewake.state";
  private static final String VERSION = "icewake.state-version";
  private static final String DELTA = "icewake.state-delta";
  private static final String SPENT = "icewake.state-spent";
  private static final String FOLDED = "icewake.state-folded-ms";

  /** Marks the empty snapshot with which formats 1 and 2 began. */
  private static final String SEED = "icewake.state-seed";

  /** Some catalogs take no more than 1 MB of metadata, and each look at the lease loads it. */
  private static final int MAX_DELTA_CHARS = 64 << 10;

  private static final int ENTRY_CHARS = 128;
  private static final int FREE_CHARS = 4096;

  /** What writing and deleting a base's files costs, whatever their size. */
  private static final int FILE_COST = 200;

  /** Under a day, so that a base's copy is never old enough to pass for an orphan. */
  private static final Duration MAX_AGE = Duration.ofHours(12);

  record Base(String location, StatePatch patch, long cost) {}

  /**
   * What follows this state.
   *
   * @param writer stores a new base and gives its location
   */
  StoredState next(PipelineState changed, long nowMillis, UnaryOperator<String> writer) {
    if (base != null) {
      StatePatch delta = base.patch.to(changed);
      if (delta.entries() <= MAX_DELTA_CHARS / ENTRY_CHARS) {
        String text = delta.encode();
        long spent = Long.parseLong(summary.getOrDefault(SPENT, "0"));
        long foldedMillis = Long.parseLong(summary.getOrDefault(FOLDED, "0"));
        boolean old = false;
        // A change of the head alone, such as the lease's in an outage, must not need the store.
        if (!text.equals(summary.get(DELTA))) {
          spent += Math.max(cost(delta, text), 1);
          old = Math.abs(nowMillis - foldedMillis) > MAX_AGE.toMillis();
        }
        if (text.length() <= MAX_DELTA_CHARS && spent <= base.cost + FILE_COST && !old) {
          return of(changed, text, spent, foldedMillis, base);
        }
      }
    }
    StatePatch whole = StatePatch.EMPTY.to(changed);
    String text = whole.encode();
    Base folded = new Base(writer.apply(text), whole, cost(whole, text));
    return of(changed, whole.to(changed).encode(), 0, nowMillis, folded);
  }

  /**
   * Reads another snapshot, and its base unless that is this one's.
   *
   * @param reader gives the patch in a base's file
   * @return empty if that file is gone
   */
  Optional<StoredState> read(
      TableIdentifier table, Snapshot snapshot, Function<String, Optional<String>> reader) {
    Map<String, String> stored = snapshot.summary();
    PipelineState head = head(table, stored);
    if (!isPresentFormat(stored)) {
      return Optional.of(new StoredState(head, stored, null));
    }
    String location = snapshot.manifestListLocation();
    String what = "the state in " + table;
    StatePatch delta;
    try {
      Long.parseLong(stored.getOrDefault(SPENT, ""));
      Long.parseLong(stored.getOrDefault(FOLDED, "0"));
      delta = StatePatch.decode(stored.getOrDefault(DELTA, ""), what);
    } catch (IllegalArgumentException e) {
      throw damaged("The summary of the snapshot of %s is damaged.".formatted(table));
    }
    try {
      return Optional.ofNullable(base)
          .filter(own -> own.location.equals(location))
          .or(() -> reader.apply(location).map(text -> base(location, text, what)))
          .map(file -> new StoredState(delta.applyTo(file.patch, head), stored, file));
    } catch (IllegalArgumentException e) {
      throw damaged("The file %s of %s is damaged.".formatted(location, table));
    }
  }

  /** The {@link StatePatch#head} in a summary, or all of a state of an earlier format. */
  static PipelineState head(TableIdentifier table, Map<String, String> summary) {
    String json = summary.get(HEAD);
    if (json == null) {
      if (summary.containsKey(SEED)) {
        return PipelineState.EMPTY;
      }
      throw new SetupException(
          STATE_DAMAGED,
          "Something other than icewake has written to %s.".formatted(table),
          "Drop that table, and run `icewake resync --all`.");
    }
    String version = summary.get(VERSION);
    if (!"1".equals(version) && !"2".equals(version) && !isPresentFormat(summary)) {
      throw new SetupException(
          STATE_FORMAT_UNSUPPORTED,
          "%s has state format %s, and this release reads formats 1 to %d."
              .formatted(table, version, PipelineState.FORMAT_VERSION),
          "Upgrade icewake.");
    }
    String what = "the state in " + table;
    PipelineState state = Json.read(json, PipelineState.class, what);
    return state.upgraded(
        "1".equals(version) ? Approvals.ofFormat1(json, what) : state.approvals());
  }

  static SetupException damaged(String cause) {
    return new SetupException(
        STATE_DAMAGED,
        cause,
        "Restore the table and its files from a backup. Or drop it, and run `icewake resync --all`.");
  }

  private static boolean isPresentFormat(Map<String, String> summary) {
    return Integer.toString(PipelineState.FORMAT_VERSION).equals(summary.get(VERSION));
  }

  private static StoredState of(
      PipelineState state, String delta, long spent, long foldedMillis, Base base) {
    Map<String, String> summary =
        Map.ofEntries(
            Map.entry(VERSION, Integer.toString(PipelineState.FORMAT_VERSION)),
            Map.entry(HEAD, Json.write(StatePatch.head(state))),
            Map.entry(DELTA, delta),
            Map.entry(SPENT, Long.toString(spent)),
            Map.entry(FOLDED, Long.toString(foldedMillis)));
    return new StoredState(state, summary, base);
  }

  private static Base base(String location, String text, String what) {
    StatePatch patch = StatePatch.decode(text, what);
    return new Base(location, patch, cost(patch, text));
  }

  private static long cost(StatePatch patch, String text) {
    return Math.max(patch.entries(), (text.length() - FREE_CHARS) / ENTRY_CHARS);
  }
}
