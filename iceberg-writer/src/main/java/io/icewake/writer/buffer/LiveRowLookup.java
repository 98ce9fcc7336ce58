package io.icewake.writer.buffer;

import io.icewake.index.Place;
import io.icewake.index.TableIndex;
import io.icewake.writer.TableMode;
import io.icewake.writer.files.RowReader;
import io.icewake.writer.lookup.KeyLookup;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/** Reads the rows that some keys have in the open commit's files, one file after another. */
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
    commit.seal();
    Map<Integer, Map<Long, Integer>> byFile = new TreeMap<>();
    long[] places = locate(commit, keys);
    for (int key = 0; key < places.length; key++) {
      if (places[key] >= 0) {
        byFile
            .computeIfAbsent(Place.file(places[key]), file -> new TreeMap<>())
            .put(Place.row(places[key]), key);
      }
    }
    Schema columns =
        commit.layout().projection(IntStream.range(0, commit.layout().width()).toArray());
    byFile.forEach(
        (file, rows) -> {
          try (RowReader reader =
              RowReader.open(
                  commit.files().store().io(), commit.files().byId(file).file(), columns)) {
            rows.forEach(
                (position, key) -> {
                  reader.seek(position);
                  found.accept(reader.row(), key);
                });
          }
        });
  }

  static long[] locate(OpenCommit commit, List<@Nullable Object[]> keys) {
    boolean history = commit.layout().mode() == TableMode.HISTORY;
    TableIndex index = history ? null : commit.loadedIndex();
    KeyLookup lookup = new KeyLookup(commit.files(), commit.keys());
    List<Integer> unknown = new ArrayList<>();
    long[] places = new long[keys.size()];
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
