package io.icewake.simulation;

import io.icewake.source.SourceTable;
import io.icewake.source.View;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** One table in a view. A row's chunk follows from its id, as a real one's does from its page. */
final class SimulatedScan implements View.Scan {
  private final Timeline table;
  private final int index;
  private final Runnable call;
  private final Journal journal;
  private int parts;
  private int resumed = -1;

  /** Makes a call to the source, which may fail, at the end of each chunk. */
  SimulatedScan(Timeline table, long position, int parts, Runnable call, Journal journal) {
    this.table = table;
    this.index = table.indexAt(position);
    this.parts = parts;
    this.call = call;
    this.journal = journal;
  }

  @Override
  public SourceTable table() {
    return table.step(index).definition().table();
  }

  @Override
  public List<View.Chunk> chunks() {
    return IntStream.range(0, parts).<View.Chunk>mapToObj(Part::new).toList();
  }

  @Override
  public Optional<String> bookmark() {
    return Optional.of(index + " " + parts);
  }

  @Override
  public boolean resume(String bookmark) {
    String[] numbers = bookmark.split(" ");
    resumed = Integer.parseInt(numbers[0]);
    parts = Integer.parseInt(numbers[1]);
    return true;
  }

  @Override
  public void close() {}

  private final class Part implements View.Chunk {
    private final int number;

    Part(int number) {
      this.number = number;
    }

    @Override
    public void read(Consumer<Object[]> to) {
      Definition definition = table.step(index).definition();
      rowsAt(index).forEach(row -> to.accept(definition.decode(definition.tuple(row))));
      call.run();
    }

    @Override
    public boolean isUnchanged(long rows) {
      call.run();
      boolean unchanged = resumed >= 0 && rowsAt(resumed).equals(rowsAt(index));
      if (unchanged) {
        journal.note(Milestone.CHUNK_REUSED, table.name());
      }
      return unchanged;
    }

    private List<Map<Integer, String>> rowsAt(int step) {
      return table.step(step).rows().stream()
          .filter(row -> Math.floorMod(row.get(Application.ID).hashCode() / 4, parts) == number)
          .toList();
    }
  }
}
