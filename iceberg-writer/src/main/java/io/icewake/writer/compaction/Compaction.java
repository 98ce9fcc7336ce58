package io.icewake.writer.compaction;

import io.icewake.index.KeyKind;
import io.icewake.writer.TableMode;
import io.icewake.writer.files.FileStore;
import io.icewake.writer.inventory.StoredFile;
import io.icewake.writer.lookup.KeyJoin;
import io.icewake.writer.schema.RowKeys;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import org.roaringbitmap.RoaringBitmap;

/**
 * The background half of a compaction. It finds the rows that equality deletes hide, rewrites any
 * chosen files, and leaves a trail of both for the {@link Handover}.
 */
public final class Compaction {
  /** The trail's number for the file of a row that an equality delete hides. */
  static final int HIDDEN = -1;

  private final Plan plan;
  private final FileStore store;
  private final RowTrail trail;
  private final Set<Integer> rewrittenIds = new HashSet<>();
  private Map<StoredFile, RoaringBitmap> hidden = Map.of();
  private List<Rewriter.Output> outputs = List.of();

  /**
   * @param store for this job alone, so that the writer can close while it runs
   */
  Compaction(Plan plan, FileStore store) {
    this.plan = plan;
    this.store = store;
    boolean hashed =
        plan.layout().mode() != TableMode.HISTORY
            && new RowKeys(plan.layout()).kind() != KeyKind.INTEGER;
    this.trail =
        new RowTrail(
            plan.sources().size(), hashed, plan.memoryBytes() / 4, () -> store.newFile(".trail"));
    for (Plan.Merge merge : plan.merges()) {
      merge.inputs().forEach(input -> rewrittenIds.add(plan.sources().get(input).id()));
    }
  }

  /** Does the reading and writing, on any thread. */
  public void run(Runnable pause) {
    Pace pace = new Pace(pause);
    try (trail) {
      if (!plan.equalityDeletes().isEmpty()) {
        findHiddenRows(pace);
      }
      if (!plan.merges().isEmpty()) {
        Rewriter rewriter = new Rewriter(plan, store, trail, pace);
        plan.merges().forEach(merge -> rewriter.rewrite(merge, this::hidden));
        outputs = rewriter.outputs();
      }
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot write a compaction's scratch file", e);
    }
  }

  /** Tells the files that it rewrites, without holding on to the job. */
  public Predicate<StoredFile> inputs() {
    Set<Integer> ids = rewrittenIds;
    return file -> ids.contains(file.id());
  }

  boolean rewrites(StoredFile file) {
    return rewrittenIds.contains(file.id());
  }

  /** Deletes each of its files that no commit may have published. */
  public void discard() {
    store.discardAll();
  }

  Plan plan() {
    return plan;
  }

  FileStore store() {
    return store;
  }

  RowTrail trail() {
    return trail;
  }

  List<Rewriter.Output> outputs() {
    return outputs;
  }

  RoaringBitmap hidden(int input) {
    return hidden.getOrDefault(plan.sources().get(input), new RoaringBitmap());
  }

  private void findHiddenRows(Pace pace) {
    Map<StoredFile, Integer> inputs = new HashMap<>();
    plan.sources().forEach(file -> inputs.put(file, inputs.size()));
    KeyJoin.Watcher watcher =
        new KeyJoin.Watcher() {
          @Override
          public void rowRead() {
            pace.step();
          }

          @Override
          public void matched(StoredFile file, int position, long high, long low) {
            trail.add(Objects.requireNonNull(inputs.get(file)), position, HIDDEN, high, low);
          }
        };
    hidden =
        KeyJoin.match(
            store.io(),
            new RowKeys(plan.layout()),
            plan.equalityDeletes(),
            plan.sources(),
            plan.memoryBytes() / 2,
            watcher);
  }
}
