package io.icewake.simulation;

import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.writer.RowBuilder;
import io.icewake.writer.Slice;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** One table in a snapshot. A row's page follows from its values, so that an update may move it. */
final class SimulatedScan implements SourceSnapshot.Scan {
  private static final int PAGES = 6;

  private final TableHistory.Step step;
  private final SeededRandom random;
  private final Runnable call;
  private final Trace trace;
  private final double awaitedChance;
  private boolean awaited;

  /** Makes a call to the source, which may fail, at the end of each page. */
  SimulatedScan(TableHistory.Step step, SeededRandom random, Runnable call, Trace trace) {
    this.step = step;
    this.random = random;
    this.call = call;
    this.trace = trace;
    awaitedChance = random.chance(0.5) ? 0 : 0.2;
  }

  @Override
  public SourceTable table() {
    return step.definition().table();
  }

  @Override
  public boolean isAwaited() {
    return awaited;
  }

  @Override
  public List<SourceSnapshot.Chunk> chunks() {
    return chunks(Slice.all()).orElseThrow();
  }

  @Override
  public Optional<List<SourceSnapshot.Chunk>> chunks(Slice slice) {
    int parts = random.between(1, 3);
    return Optional.of(
        IntStream.range(0, parts)
            .<SourceSnapshot.Chunk>mapToObj(
                part -> new Pages(part * PAGES / parts, (part + 1) * PAGES / parts, slice))
            .toList());
  }

  @Override
  public Optional<List<SourceSnapshot.Chunk>> resume(List<String> bookmarks) {
    trace.note(CoverageGoal.COPY_RESUMED, table().name() + " " + bookmarks);
    return Optional.of(
        bookmarks.stream()
            .map(bookmark -> bookmark.split(" "))
            .<SourceSnapshot.Chunk>map(
                pages ->
                    new Pages(Integer.parseInt(pages[0]), Integer.parseInt(pages[1]), Slice.all()))
            .toList());
  }

  @Override
  public void close() {}

  private final class Pages implements SourceSnapshot.Chunk {
    private final int from;
    private final int until;
    private final Slice slice;

    Pages(int from, int until, Slice slice) {
      this.from = from;
      this.until = until;
      this.slice = slice;
    }

    @Override
    public void readInto(RowBuilder to) {
      IntStream.range(from, until).forEach(page -> read(page, to));
      call.run();
    }

    @Override
    public Optional<String> bookmark() {
      return Optional.of(from + " " + until);
    }

    @Override
    public Optional<SourceSnapshot.Chunk> readUntil(RowBuilder to, BooleanSupplier pause) {
      int page = from;
      do {
        read(page++, to);
        // A table with no key starts again when it gives way, and must get through some time.
        awaited |= random.chance(step.definition().hasKey() ? awaitedChance : awaitedChance / 10);
      } while (page < until && !awaited && !pause.getAsBoolean());
      call.run();
      return page == until ? Optional.empty() : Optional.of(new Pages(page, until, slice));
    }

    private void read(int page, RowBuilder to) {
      Definition definition = step.definition();
      step.rows().stream()
          .filter(
              row ->
                  Math.floorMod(
                          Objects.hash(row.get(TableWorkload.ID), row.get(TableWorkload.REGION)),
                          PAGES)
                      == page)
          .map(row -> definition.decode(definition.tuple(row)))
          .filter(slice.bind(table().shape()))
          .forEach(to::addRow);
    }
  }
}
