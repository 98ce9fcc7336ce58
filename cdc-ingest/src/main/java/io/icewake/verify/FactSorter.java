package io.icewake.verify;

import static java.util.Objects.requireNonNull;

import io.icewake.spool.ScratchFile;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Consumer;

/** Sorts any number of facts in a fixed amount of memory, by merging runs from scratch files. */
final class FactSorter implements AutoCloseable {
  /** An open run costs a file handle and two blocks of memory. */
  private static final int FAN_IN = 32;

  private static final int ARRAY_OVERHEAD = 32;

  private final long memoryBytes;
  private final List<byte[]> buffer = new ArrayList<>();
  private final List<SortedRun> runs = new ArrayList<>();
  private long bufferedBytes;

  FactSorter(long memoryBytes) {
    this.memoryBytes = memoryBytes;
  }

  void add(Fact fact) {
    byte[] bytes = fact.bytes();
    buffer.add(bytes);
    bufferedBytes += bytes.length + ARRAY_OVERHEAD;
    if (bufferedBytes > memoryBytes) {
      spill();
    }
  }

  /** Hands over every fact in order, and forgets them. */
  void drain(Consumer<Fact> facts) {
    if (runs.isEmpty()) {
      buffer.sort(Arrays::compareUnsigned);
      buffer.forEach(bytes -> facts.accept(Fact.parse(bytes)));
    } else {
      spill();
      merge(runs, bytes -> facts.accept(Fact.parse(bytes)));
    }
    clear();
  }

  void clear() {
    buffer.clear();
    bufferedBytes = 0;
    runs.forEach(SortedRun::close);
    runs.clear();
  }

  @Override
  public void close() {
    clear();
  }

  private void spill() {
    buffer.sort(Arrays::compareUnsigned);
    SortedRun run = new SortedRun(0);
    runs.add(run);
    buffer.forEach(run::write);
    buffer.clear();
    bufferedBytes = 0;
    while (runs.size() >= FAN_IN && runs.get(runs.size() - FAN_IN).level == run.level) {
      run = new SortedRun(run.level + 1);
      runs.add(run);
      List<SortedRun> inputs = runs.subList(runs.size() - 1 - FAN_IN, runs.size() - 1);
      merge(inputs, run::write);
      inputs.forEach(SortedRun::close);
      inputs.clear();
    }
  }

  private static void merge(List<SortedRun> inputs, Consumer<byte[]> output) {
    PriorityQueue<SortedRun> queue =
        new PriorityQueue<>((one, other) -> Arrays.compareUnsigned(one.head, other.head));
    for (SortedRun run : inputs) {
      if (run.advance()) {
        queue.add(run);
      }
    }
    while (!queue.isEmpty()) {
      SortedRun first = requireNonNull(queue.poll());
      output.accept(first.head);
      if (first.advance()) {
        queue.add(first);
      }
    }
  }

  private static final class SortedRun {
    private final int level;
    private final ScratchFile file = new ScratchFile();
    private final DataOutputStream out = new DataOutputStream(file);
    private final DataInputStream in = new DataInputStream(file.reader());
    private long unread;
    private byte[] head = {};

    SortedRun(int level) {
      this.level = level;
    }

    void write(byte[] bytes) {
      try {
        out.writeInt(bytes.length);
        out.write(bytes);
        unread++;
      } catch (IOException e) {
        throw failed(e);
      }
    }

    boolean advance() {
      if (unread == 0) {
        return false;
      }
      try {
        head = new byte[in.readInt()];
        in.readFully(head);
        unread--;
        return true;
      } catch (IOException e) {
        throw failed(e);
      }
    }

    void close() {
      try {
        file.close();
      } catch (IOException e) {
        throw failed(e);
      }
    }

    private static NotComparable failed(IOException cause) {
      return new NotComparable(
          "Its keys cannot be sorted in %s: %s. Set TMPDIR to a folder with more room."
              .formatted(System.getProperty("java.io.tmpdir"), cause.getMessage()));
    }
  }
}
