package io.icewake.mirror;

import io.icewake.concurrent.Workers;
import io.icewake.source.Position;
import io.icewake.source.View;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Gathers the tables that wait for a copy, and copies each such batch from one view. */
public final class Copier implements AutoCloseable {
  /** Two, so that a small table need not wait for a huge one. */
  private static final int MAX_BATCHES = 2;

  private final Session session;
  private final List<Batch> batches = new ArrayList<>();

  public Copier(Session session) {
    this.session = session;
  }

  /** The part of {@code commit.buffer} that copies are using. */
  public long reservedBytes() {
    return batches.size() * batchBytes();
  }

  public boolean isBusy() {
    return !batches.isEmpty();
  }

  /** Starts what can be started, with the log read up to a position. */
  public void advance(Collection<Mirror> mirrors, Position log) {
    batches.removeIf(batch -> batch.advance(log));
    if (batches.size() == MAX_BATCHES) {
      return;
    }
    Map<Mirror, Copy> copies = new LinkedHashMap<>();
    for (Mirror mirror : mirrors) {
      mirror.takeWaitingCopy().ifPresent(copy -> copies.put(mirror, copy));
    }
    copies.forEach((mirror, copy) -> mirror.interims().watch(copy));
    if (!copies.isEmpty()) {
      batches.add(new Batch(copies));
    }
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // Closing the source ends any view that is left.
  public void close() {
    batches.forEach(batch -> batch.view.thenAccept(View::close));
  }

  private long batchBytes() {
    return session.settings().commit().bufferBytes() / (2 * MAX_BATCHES);
  }

  private final class Batch {
    private final Map<Mirror, Copy> copies;
    private final CompletableFuture<View> view;
    private @Nullable CompletableFuture<Boolean> reading;

    Batch(Map<Mirror, Copy> copies) {
      this.copies = copies;
      view = session.workers().inBackground(this::openView);
    }

    /** A copy is published once the log has passed its view, which a quiet log is slow to do. */
    private View openView() {
      View opened = session.source().openView();
      try {
        session.source().heartbeat();
        return opened;
      } catch (RuntimeException e) {
        opened.close();
        throw e;
      }
    }

    /** Returns whether the batch has ended. */
    boolean advance(Position log) {
      if (reading != null) {
        return reading.isDone() && Workers.result(reading);
      }
      if (!view.isDone()) {
        return false;
      }
      View opened = Workers.result(view);
      copies.values().removeIf(Copy::isAbandoned);
      boolean ready = true;
      for (Map.Entry<Mirror, Copy> entry : copies.entrySet()) {
        entry.getValue().viewOpened(opened.position());
        ready &= entry.getKey().events().prepareCopy(log);
      }
      if (ready) {
        reading = session.workers().inBackground(() -> read(opened));
      }
      return false;
    }

    private boolean read(View opened) {
      try (opened) {
        copies.values().forEach(copy -> copy.read(opened, batchBytes()));
      }
      return true;
    }
  }
}
