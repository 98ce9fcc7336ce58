package io.icewake.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.failure.StandardErrorCode;
import io.icewake.source.ScanException;
import io.icewake.source.SliceReader;
import io.icewake.source.SourceTable;
import io.icewake.writer.Slice;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Comparators;

/** Reads a table as it is at the moment of each call, so that the log is behind or ahead of it. */
final class SimulatedSliceReader implements SliceReader {
  private final TableHistory timeline;
  private final SourceTable table;
  private final Runnable call;

  /** Makes a call to the source, in which the table may change, before and after each reading. */
  SimulatedSliceReader(TableHistory timeline, SourceTable table, Runnable call) {
    this.timeline = timeline;
    this.table = table;
    this.call = call;
  }

  /** The mirror's keys are listed on Iceberg's own threads, so only a small table may need that. */
  @Override
  public boolean ordersKeyAsIceberg() {
    return timeline.plan().isLarge() || timeline.plan().key() == Scenario.Key.INTEGER;
  }

  @Override
  public Optional<List<List<Object>>> keysAfter(List<Object> after, int step, int count) {
    List<Integer> key = table.shape().key();
    Comparator<List<Object>> order = (one, other) -> 0;
    for (int part = 0; part < key.size(); part++) {
      int at = part;
      order =
          order.thenComparing(
              values -> values.get(at),
              Comparators.forType(
                  table.shape().columns().get(key.get(at)).type().asPrimitiveType()));
    }
    Comparator<List<Object>> byKey = order;
    List<List<Object>> keys =
        rows(Slice.all()).stream()
            .map(row -> key.stream().map(at -> row[at]).toList())
            .filter(values -> after.isEmpty() || byKey.compare(values, after) > 0)
            .sorted(byKey)
            .toList();
    return Optional.of(
        IntStream.rangeClosed(1, Math.min(count, keys.size() / step))
            .mapToObj(nth -> keys.get(nth * step - 1))
            .toList());
  }

  @Override
  public Optional<Digester> digester(List<Integer> columns) {
    if (timeline.plan().key() == Scenario.Key.FLOATING) {
      return Optional.empty();
    }
    return Optional.of(
        new Digester() {
          @Override
          public List<Digest> digests(List<Slice> slices) {
            List<Object[]> all = rows(Slice.all());
            return slices.stream()
                .map(
                    slice ->
                        all.stream()
                            .filter(slice.bind(table.shape()))
                            .mapToLong(this::hash)
                            .summaryStatistics())
                .map(hashes -> new Digest(hashes.getCount(), hashes.getSum(), 0))
                .toList();
          }

          @Override
          public long hash(Object[] values) {
            return UUID.nameUUIDFromBytes(Arrays.toString(values).getBytes(UTF_8))
                .getLeastSignificantBits();
          }
        });
  }

  @Override
  public void read(Slice slice, Consumer<Object[]> rows) {
    rows(slice).forEach(rows);
  }

  private List<Object[]> rows(Slice slice) {
    call.run();
    TableHistory.Step now = timeline.last();
    Definition definition = now.definition();
    if (!definition.table().equals(table)) {
      throw new ScanException(StandardErrorCode.TABLE_BUSY, "it was altered", "", true);
    }
    call.run();
    return now.rows().stream()
        .map(row -> definition.decode(definition.tuple(row)))
        .filter(slice.bind(table.shape()))
        .toList();
  }
}
