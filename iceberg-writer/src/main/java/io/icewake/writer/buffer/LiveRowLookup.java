package io.icewake.writer.buffer;

import static java.util.Objects.requireNonNull;

import io.icewake.index.Place;
import io.icewake.index.TableIndex;
import io.icewake.writer.TableMode;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.lookup.KeyLookup;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.roaringbitmap.RoaringBitmap;

/** Finds the rows that some keys have in the open commit's files. */
public final class LiveRowLookup {
  private LiveRowLookup() {}

  /**
   * Reads the source's columns. The buffer must be empty.
   *
   * @param keys rows with distinct keys
   * @param found hears of each row that there is, with the index of its key
   */
  public static void read(
      OpenCommit commit, List<@Nullable Object[]> keys, ObjIntConsumer<@Nullable Object[]> found) {
    long[] places = locate(commit, keys.stream().map(PackedRow::of).toList());
    read(commit, places, IntStream.range(0, commit.layout().width()).toArray(), found);
  }

  /** Reads some columns at each place that is not negative, one file after another. */
  static void read(
      OpenCommit commit, long[] places, int[] columns, ObjIntConsumer<@Nullable Object[]> found) {
    Map<Long, Integer> indexOfPlace = new HashMap<>();
    Map<Integer, RoaringBitmap> byFile = new TreeMap<>();
    for (int at = 0; at < places.length; at++) {
      if (places[at] >= 0) {
        indexOfPlace.put(places[at], at);
        byFile
            .computeIfAbsent(Place.file(places[at]), file -> new RoaringBitmap())
            .add((int) Place.row(places[at]));
      }
    }
    byFile.forEach(
        (file, positions) ->
            RowReader.forEach(
                commit.files().store().io(),
                commit.files().byId(file).file(),
                commit.layout().projection(columns),
                positions,
                (row, at) ->
                    found.accept(row, requireNonNull(indexOfPlace.get(Place.of(file, at))))));
  }

  /**
   * The place of each key's row, or a negative number: by the index where it knows, and by one
   * look-up for the rest. The files can then be read.
   */
  static long[] locate(OpenCommit commit, List<PackedRow> keys) {
    long[] places = new long[keys.size()];
    if (keys.isEmpty()) {
      return places;
    }
    commit.seal();
    boolean history = commit.layout().mode() == TableMode.HISTORY;
    TableIndex index = history ? null : commit.loadedIndex();
    KeyLookup lookup = new KeyLookup(commit.files(), commit.keys());
    List<Integer> unknown = new ArrayList<>();
    for (int key = 0; key < places.length; key++) {
      commit.readKey(keys.get(key));
      places[key] =
          index == null
              ? TableIndex.LOOK_UP
              : index.peek(commit.keys().high(), commit.keys().low());
      if (places[key] < 0 && places[key] != TableIndex.ABSENT) {
        places[key] = lookup.add(keys.get(key));
        unknown.add(key);
      }
    }
    if (!unknown.isEmpty()) {
      long[] bySlot = history ? lookup.latestEvents(commit.layout()) : lookup.liveRows();
      unknown.forEach(key -> places[key] = bySlot[(int) places[key]]);
    }
    return places;
  }
}
