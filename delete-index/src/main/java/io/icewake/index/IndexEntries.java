package io.icewake.index;

import io.icewake.index.IndexOptions.Mode;
import io.icewake.synopsis.KeyHash;

/**
 * One table's hash table, key runs and synopses, held within its share of the budget. It decides in
 * which form a row is stored, and which rows are evicted.
 */
final class IndexEntries {
  private static final int OPERATIONS_PER_REPORT = 64;
  private static final int CHANGES_PER_RESIZE = 1024;

  /** A run that costs more for each key is hardly smaller than the hash table, and slower. */
  private static final double MAX_RUN_BYTES_PER_KEY = 12;

  private final boolean unique;
  private final boolean weighsChanges;
  private final IndexBudget.Account account;
  private final EntryConsumer evict = this::evict;
  private final KeyHashTable table;
  private final KeyRuns runs = new KeyRuns();
  private final ForgottenRows forgotten;
  private final HotKeyTracker counts;
  private final KeyRange allKeys = new KeyRange();
  private final KeyRange forgottenOpenKeys = new KeyRange();
  private long firstOpenPlace = Long.MAX_VALUE;
  private long held;
  private long expected;
  private long mostRows;
  private long allowanceAtOverflow;
  private long evictions;
  private long unreported;
  private long changes;

  IndexEntries(KeyKind kind, IndexOptions options, IndexBudget.Account account, long budget) {
    this.unique = kind != KeyKind.MULTISET;
    this.weighsChanges = options.frequency() != Mode.OFF;
    this.account = account;
    this.table = new KeyHashTable(kind, (int) Math.max(128, Math.min(1536, budget / 512)), evict);
    this.forgotten = new ForgottenRows(options.membership());
    this.counts = new HotKeyTracker(options.frequency());
  }

  /** See {@link HashSegment#find}. */
  long find(long hash, long high, long low, long place, boolean remove) {
    if (place != HashSegment.ANY_PLACE) {
      // A rewrite asks for each of its rows, most of which are in runs, and the table waits for it.
      long inRun = runs.find(low, place, remove);
      return inRun >= 0 ? inRun : table.find(hash, high, low, place, remove);
    }
    long found = table.find(hash, high, low, place, remove);
    return found >= 0 ? found : runs.find(low, place, remove);
  }

  /** Stores a row of the open commit. */
  void write(long high, long low, long place) {
    firstOpenPlace = Math.min(firstOpenPlace, place);
    AccessKind written = weighsChanges ? AccessKind.WRITTEN : AccessKind.COLD;
    store(high, low, place, counts.isHot(high, low) ? AccessKind.HOT : written, true);
  }

  /** Stores a row of an earlier commit. */
  void load(long high, long low, long place) {
    store(high, low, place, AccessKind.COLD, false);
  }

  /** Stores rows of an earlier commit, as a run if that pays and fits. */
  void load(KeyRun run) {
    if (run.live() == 0) {
      return;
    }
    allKeys.include(run.firstKey);
    allKeys.include(run.lastKey);
    if (suits(run) && runs.accepts(run) && makeRoomFor(run)) {
      runs.add(run);
    } else {
      run.forEachLive(this::load);
    }
    releaseUnused();
  }

  void hide(long hash) {
    long cost = forgotten.hidingBytes();
    if (cost < 0 || !reserve(cost)) {
      overflow();
    }
    forgotten.addHidden(hash);
  }

  boolean countChange(long high, long low) {
    if (changes++ % (counts.window() == 0 ? OPERATIONS_PER_REPORT : CHANGES_PER_RESIZE) == 0) {
      long rows = Math.max(mostRows, Math.max(expected, size() + forgotten.rows()));
      int window = counts.suitableWindow(account.allowance(), rows);
      if (window > counts.window()) {
        widenCounts(window);
      }
    }
    return counts.add(high, low);
  }

  /** Reports work done for this table, which raises its share. */
  void addActivity(long operations) {
    unreported += operations;
    if (unreported >= OPERATIONS_PER_REPORT) {
      account.addActivity(unreported);
      unreported = 0;
      forgotten.dropUselessFilter();
      rebalance();
    }
  }

  void rebalance() {
    long limit = account.limit();
    if (bytes() > limit) {
      // Each shrinking visits every entry, so it leaves room for the limit to waver.
      shrinkTo(limit - limit / 16);
    }
    releaseUnused();
  }

  void expect(long rows) {
    expected = rows;
  }

  /** Frees what deleted and moved keys left. Within a commit, most are about to be put again. */
  void trim() {
    table.trimIfSparse();
    releaseUnused();
  }

  void endCommit() {
    firstOpenPlace = Long.MAX_VALUE;
    forgottenOpenKeys.clear();
  }

  /** Drops all but the change counts. */
  void clear() {
    mostRows = Math.max(mostRows, size() + forgotten.rows());
    table.clear();
    runs.clear();
    forgotten.clear();
    allKeys.clear();
    expected = 0;
    endCommit();
    releaseUnused();
  }

  void close() {
    counts.resize(0);
    clear();
    account.close();
  }

  boolean mayHaveForgottenOpenRow(long low) {
    return forgottenOpenKeys.contains(low);
  }

  boolean hasFarMoreMemoryThanAtOverflow() {
    return account.allowance() / 4 >= Math.max(allowanceAtOverflow, 4096);
  }

  ForgottenRows forgotten() {
    return forgotten;
  }

  HotKeyTracker counts() {
    return counts;
  }

  long size() {
    return table.size() + runs.size();
  }

  long evictions() {
    return evictions;
  }

  long bytes() {
    return table.bytes() + runs.bytes() + forgotten.bytes() + counts.bytes();
  }

  private void store(long high, long low, long place, AccessKind access, boolean displacesRuns) {
    long hash = KeyHash.of(high, low);
    allKeys.include(low);
    HashSegment.Outcome outcome = table.put(hash, high, low, place, access);
    if (outcome == HashSegment.Outcome.FULL) {
      makeRoomFor(hash, displacesRuns);
      outcome = table.put(hash, high, low, place, access);
    }
    if (outcome == HashSegment.Outcome.TOO_MANY_COPIES && unique) {
      throw new IllegalStateException(
          "Row %d of file %d has the key of another live row"
              .formatted(Place.row(place), Place.file(place)));
    }
    if (outcome != HashSegment.Outcome.STORED) {
      overflow();
      evict(high, low, place);
    }
  }

  private void makeRoomFor(long hash, boolean displacesRuns) {
    long cost = table.growthBytes(hash);
    if (cost > 0 && !reserve(cost)) {
      overflow();
      if (displacesRuns && runs.bytes() > maxRunBytes(account.allowance())) {
        runs.shrinkTo(Math.max(0, runs.bytes() - Math.max(cost, runs.bytes() / 32)), evict);
      }
      cost = table.growthBytes(hash);
    }
    if (cost > 0 && reserve(cost)) {
      table.grow(hash);
    } else {
      table.sweep(hash);
    }
    releaseUnused();
  }

  private boolean makeRoomFor(KeyRun run) {
    long cost = KeyRuns.cost(run);
    if (reserve(cost)) {
      return true;
    }
    overflow();
    if (!reserve(cost) && runs.bytes() + cost <= maxRunBytes(held)) {
      table.shrinkTo(Math.max(0, table.bytes() - Math.max(cost, table.bytes() / 8)));
    }
    return reserve(cost);
  }

  /**
   * Only the hash table can make way for a filter without a second copy. So sparse runs, whose keys
   * will need a filter, leave it most of the memory unless the whole table is going to fit.
   */
  private boolean suits(KeyRun run) {
    double bytesPerKey = run.bytesPerKey();
    if (bytesPerKey > MAX_RUN_BYTES_PER_KEY) {
      return false;
    }
    if (bytesPerKey <= 2 || forgotten.isDecided()) {
      return true;
    }
    long allowance = account.allowance();
    return runs.bytes() < allowance / 4
        || (expected > 0 && expected * bytesPerKey < allowance * 0.9);
  }

  /** Runs are cheap but take no updates, so a quarter of the entries' memory is kept from them. */
  private long maxRunBytes(long total) {
    return (total - forgotten.bytes() - counts.bytes()) / 4 * 3;
  }

  /** Decides on the filter, which must happen before the first eviction. */
  private void overflow() {
    if (!forgotten.isDecided()) {
      decideOnFilter(account.allowance());
      if (!reserve(0)) {
        shrinkTo(held);
      }
      releaseUnused();
    }
  }

  private void decideOnFilter(long allowance) {
    allowanceAtOverflow = allowance;
    long indexed = size();
    long rows = Math.max(expected, indexed);
    // Among serial numbers a new key lies above the range of forgotten ones, which costs nothing.
    boolean serial = indexed > 0 && allKeys.span() <= rows * 1.25;
    long room = Math.max(0, allowance - runs.bytes() - counts.bytes()) / 16 * 15;
    long bytes = Math.min(room, forgotten.suitableBytes(allowance, expected, indexed));
    forgotten.decide(serial ? 0 : bytes, expected > indexed ? expected : 4 * indexed);
  }

  private void widenCounts(int window) {
    long needed = HotKeyTracker.bytes(window);
    if (!reserve(needed - counts.bytes()) && held >= 2 * needed) {
      shrinkTo(held - needed + counts.bytes());
    }
    if (reserve(needed - counts.bytes())) {
      counts.resize(window);
    }
    releaseUnused();
  }

  private void shrinkTo(long bytes) {
    if (counts.bytes() > bytes / 4) {
      counts.resize(Math.min(counts.window(), counts.suitableWindow(bytes, Long.MAX_VALUE)));
    }
    if (!forgotten.isDecided()) {
      table.trim();
      if (bytes() <= bytes) {
        return;
      }
      decideOnFilter(bytes);
    }
    forgotten.shrinkTo(Math.min(bytes - counts.bytes(), bytes - bytes / 8));
    long forEntries = bytes - forgotten.bytes() - counts.bytes();
    long forRuns = Math.max(maxRunBytes(bytes), forEntries - table.bytes());
    table.shrinkTo(forEntries - Math.min(forRuns, runs.bytes()));
    runs.shrinkTo(forRuns, evict);
  }

  private void evict(long high, long low, long place) {
    evictions++;
    forgotten.addLive(KeyHash.of(high, low), low);
    if (place >= firstOpenPlace) {
      forgottenOpenKeys.include(low);
    }
  }

  /** Tries to hold this much more than is in use. */
  private boolean reserve(long extra) {
    long wanted = bytes() + extra;
    if (wanted > held) {
      held = account.hold(wanted);
    }
    return wanted <= held;
  }

  private void releaseUnused() {
    if (bytes() < held) {
      held = account.hold(bytes());
    }
  }
}
