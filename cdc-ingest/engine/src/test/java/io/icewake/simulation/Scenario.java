package io.icewake.simulation;

import io.icewake.config.DeleteMode;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.writer.TableMode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * What a seed decides before the run starts.
 *
 * @param tables the last of several may be created only during the run
 * @param stormyTicks for how long changes and faults go on
 * @param faults each seed has only some, so that rare combinations are not drowned by common ones
 * @param script what is certain to happen, by tick
 */
record Scenario(
    long seed,
    List<Table> tables,
    int stormyTicks,
    Set<Fault> faults,
    int formatVersion,
    DeleteMode deletes,
    int intervalMillis,
    int bufferKibibytes,
    Map<Integer, Cue> script) {

  /** Rows enough to overflow an index of 64 KiB. */
  private static final int LARGE = 2500;

  enum Cue {
    COMPACT_ALL,
    RESYNC_ALL,
    A_DAY_PASSES
  }

  enum Key {
    INTEGER,
    TEXT,
    COMPOSITE,
    /** Which an equality delete cannot use. */
    FLOATING,
    NONE
  }

  record Table(String name, TableMode mode, Key key, String partitionBy, int rows) {
    boolean isLarge() {
      return rows == LARGE;
    }
  }

  static Scenario of(long seed) {
    SeededRandom random = new SeededRandom(seed);
    boolean large = random.chance(0.08);
    List<Table> tables = new ArrayList<>();
    for (int i = large ? random.between(1, 2) : random.between(1, 3); i > 0; i--) {
      tables.add(table(random, "t" + tables.size(), large && tables.isEmpty()));
    }
    Set<Fault> faults = EnumSet.allOf(Fault.class);
    if (random.chance(0.3)) {
      // These need the narrowest coincidences, so they get seeds of their own.
      faults.retainAll(
          random.pick(
              List.of(
                  Set.of(Fault.PAUSED_OWNER),
                  Set.of(Fault.LATE_COMMIT, Fault.CRASH),
                  Set.of(Fault.FOREIGN_REWRITE, Fault.FOREIGN_EXPIRY))));
    } else {
      faults.removeIf(fault -> random.chance(0.6));
    }
    return new Scenario(
        seed,
        tables,
        random.chance(0.05) ? 60 : random.between(10, 22),
        faults,
        random.between(2, 3),
        large && random.chance(0.5)
            ? DeleteMode.ADAPTIVE
            : random.pick(List.of(DeleteMode.values())),
        random.pick(List.of(1000, 2000, 3000)),
        large ? 64 : random.pick(List.of(4, 8, 16, 64)),
        Map.of());
  }

  private static Table table(SeededRandom random, String name, boolean large) {
    TableMode mode =
        random.chance(large ? 0.8 : 0.3)
            ? TableMode.MIRROR
            : random.pick(List.of(TableMode.values()));
    Key key = random.pick(large ? List.of(Key.TEXT, Key.COMPOSITE) : List.of(Key.values()));
    String partitionBy = "";
    if (random.chance(0.25)) {
      partitionBy = key == Key.FLOATING || random.chance(0.6) ? "region" : "'bucket(2, id)'";
    }
    return new Table(name, mode, key, partitionBy, large ? LARGE : random.between(0, 24));
  }

  boolean audits() {
    return seed % 2 == 0;
  }

  /** The settings of a process. A user may raise the format and change the strategy at a start. */
  Settings settings(int format, DeleteMode strategy) {
    StringBuilder text = new StringBuilder();
    text.append(
        """
        source: {url: 'postgresql://db/shop', copy-threads: 1}
        target: {warehouse: /warehouse, format-version: %d}
        commit: {interval: %dms, buffer: %dKiB}
        index: {deletes: %s, memory: 64KiB}
        maintenance: {keep-snapshots: 1m, max-snapshots: 3}
        retry: {give-up-after: 10s}
        audit: {every: %s, duty: 100%%}
        tables:
          '*': {properties: {write.parquet.compression-codec: uncompressed}}
        """
            .formatted(format, intervalMillis, bufferKibibytes, strategy, audits() ? "3s" : "off"));
    for (Table table : tables) {
      text.append(
          "  shop.%s: {mode: %s, partition-by: [%s]}\n"
              .formatted(table.name, table.mode, table.partitionBy));
    }
    return SettingsFile.parse(text.toString(), Path.of("/"), Map.of(), 1L << 32);
  }
}
