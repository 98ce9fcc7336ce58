package io.icewake.writer.table;

import io.icewake.writer.commit.FencedTableOps;
import java.util.function.Supplier;

/** Refuses the calls that a writer cannot take in its present state. */
final class WriterGuard {
  private final FencedTableOps ops;
  private boolean copying;

  /** Set on entering a method and cleared on leaving it, so an exception leaves it set. */
  private boolean spent;

  WriterGuard(FencedTableOps ops) {
    this.ops = ops;
  }

  void setCopying(boolean next) {
    copying = next;
  }

  void close() {
    spent = true;
  }

  void checkWhole() {
    if (ops.isSharded()) {
      throw new IllegalStateException("A shard can neither copy its table nor reshape it alone");
    }
  }

  void checkNotCopying() {
    if (copying) {
      throw new IllegalStateException("The copy of " + ops.name() + " is not finished");
    }
  }

  <T> T call(Supplier<T> work) {
    enter();
    T result = work.get();
    leave();
    return result;
  }

  void enter() {
    if (spent) {
      throw new IllegalStateException("The writer of " + ops.name() + " has failed or is closed");
    }
    spent = true;
  }

  void leave() {
    spent = false;
  }
}
