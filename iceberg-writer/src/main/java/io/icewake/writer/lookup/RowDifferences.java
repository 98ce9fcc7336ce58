package io.icewake.writer.lookup;

import io.icewake.index.KeyBuilder;
import io.icewake.index.KeyKind;
import io.icewake.writer.Slice;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableShape;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.schema.RetiredValues;
import io.icewake.writer.schema.RowKeys;
import io.icewake.writer.schema.TableLayout;
import io.icewake.writer.scratch.ByteSorter;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What differs between the present rows of a slice and the rows that it should have.
 *
 * <p>Both sides go through one external sort. An entry is a row's key, its kind, its place and a
 * 128-bit digest of its values, so a key's entries are neighbours, the incoming one first. In a
 * table with no key the digest is the key, and equal rows cancel one for one.
 */
public final class RowDifferences {
  static final long SORT_BYTES = 16 << 20;

  private static final int KEY_BYTES = 2 * Long.BYTES;
  private static final int PLACE_AT = KEY_BYTES + 1;
  private static final int DIGEST_AT = PLACE_AT + Long.BYTES;
  private static final int ENTRY_BYTES = DIGEST_AT + 2 * Long.BYTES;

  // An entry's kind is INCOMING, or STORED with any of the flags after it.
  private static final int INCOMING = 0;
  private static final int STORED = 1;
  private static final int ARCHIVED = 2;

  /** Its digest is of values that were converted from retired fields. */
  private static final int CONVERTED = 4;

  /** It has a value in a retired field that cannot be converted, and so equals no row. */
  private static final int INCOMPARABLE = 8;

  /** It is no present row of the slice, but an incoming row with its key replaces it. */
  private static final int OUTSIDE = 16;

  private final PresentRows present;
  private final TableLayout layout;
  private final RowKeys keys;
  private final boolean keyed;
  private final KeyBuilder digest = new KeyBuilder(KeyKind.HASHED);
  private final Places removed = new Places();
  private final Places replaced = new Places();
  private final Places converted = new Places();
  private final Places written = new Places();
  private final Places updates = new Places();
  private long untouched;
  private boolean impossible;

  // The entries of one key that have been seen so far.
  private byte @Nullable [] first;
  private @Nullable Places repeats;
  private long incoming;
  private long stored;

  private RowDifferences(PresentRows present) {
    this.present = present;
    this.layout = present.layout();
    this.keys = new RowKeys(layout);
    this.keyed = keys.kind() != KeyKind.MULTISET;
  }

  /**
   * Compares the two sides, and changes nothing.
   *
   * @param converts whether to compare {@linkplain RetiredValues outdated} rows, or else give up
   * @return empty if the table cannot tell its present rows, or a key is null or there twice
   */
  public static Optional<RowDifferences> find(
      PresentRows present, Slice slice, Slice archived, IncomingRows rows, boolean converts) {
    Optional<Places> inSlice = converts ? present.in(slice) : present.currentIn(slice);
    if (inSlice.isEmpty()) {
      return Optional.empty();
    }
    RowDifferences found = new RowDifferences(present);
    try (ByteSorter sorter = new ByteSorter(SORT_BYTES)) {
      found.addEntries(sorter, slice, archived, rows, inSlice.get());
      sorter.drain(found::accept);
      found.endKey();
    }
    return found.impossible ? Optional.empty() : Optional.of(found);
  }

  /** The stored rows that the source no longer has. */
  public Places removed() {
    return removed;
  }

  /** The stored rows whose key has another row now. */
  public Places replaced() {
    return replaced;
  }

  /** The outdated rows that stay, and so need their values in the present fields. */
  public Places converted() {
    return converted;
  }

  /** The incoming rows that the table lacks. */
  public Places written() {
    return written;
  }

  /** Whether one of those takes the place of a stored row. */
  public boolean isUpdate(long place) {
    return updates.contains(place);
  }

  /** How many rows are inserted, changed or removed. */
  public long count() {
    return removed.size() + written.size();
  }

  /** How many present rows of the slice stay as they are. */
  public long untouched() {
    return untouched;
  }

  private void addEntries(
      ByteSorter sorter, Slice slice, Slice archived, IncomingRows rows, Places inSlice) {
    TableShape shape = layout.shape();
    Predicate<@Nullable Object[]> isInSlice = slice.bind(shape);
    boolean sliceFollowsKey =
        slice.columnIds().stream().map(layout::positionOfColumn).allMatch(shape.key()::contains);
    boolean looksOutside = keyed && (layout.mode() == TableMode.SOFT_DELETE || !sliceFollowsKey);
    KeyBounds sought = new KeyBounds(layout);
    long[] count = {0};
    rows.read(
        null,
        (row, place) -> {
          if (isInSlice.test(row) && add(sorter, row, INCOMING, place)) {
            count[0]++;
            if (looksOutside) {
              sought.add(row);
            }
          }
        });
    addStored(sorter, inSlice, archived, count[0] > 0 || !keyed);
    if (looksOutside && count[0] > 0) {
      Optional<Places> near = present.near(sought);
      impossible |= near.isEmpty();
      Places outside = near.orElseGet(Places::new);
      outside.removeAll(inSlice);
      present.read(
          outside,
          Arrays.stream(keys.positions()),
          (row, place) -> add(sorter, row, STORED | OUTSIDE, place));
    }
  }

  /** With no row to compare them with, only the keys of the stored rows are read. */
  private void addStored(ByteSorter sorter, Places rows, Slice archived, boolean compares) {
    Predicate<@Nullable Object[]> isArchived = archived.bind(layout.shape());
    int[] tested = archived.columnIds().stream().mapToInt(layout::positionOfColumn).toArray();
    RetiredValues ofArchive = new RetiredValues(layout, Arrays.stream(tested));
    RetiredValues retired = new RetiredValues(layout);
    IntStream columns =
        compares
            ? IntStream.range(0, layout.width())
            : IntStream.concat(Arrays.stream(keys.positions()), Arrays.stream(tested));
    present.read(
        rows,
        IntStream.concat(columns, retired.positions()),
        (row, place) -> {
          int kind = STORED;
          if (retired.isOutdated(row)) {
            retired.convert(row);
            kind |= CONVERTED | (retired.isOutdated(row) ? INCOMPARABLE : 0);
            // The events of a history with no key cancel by their values in the present fields.
            impossible |= !keyed || ofArchive.isOutdated(row);
          }
          add(sorter, row, kind | (isArchived.test(row) ? ARCHIVED : 0), place);
        });
  }

  /** Returns false for a row without its key. */
  private boolean add(ByteSorter sorter, @Nullable Object[] values, int kind, long place) {
    PackedRow row = PackedRow.of(values, layout.width());
    if (keyed && !keys.read(row)) {
      impossible |= (kind & OUTSIDE) == 0;
      return false;
    }
    for (int position = 0; position < layout.width(); position++) {
      row.addTo(digest, position);
    }
    digest.finish();
    sorter.add(
        ByteBuffer.allocate(ENTRY_BYTES)
            .putLong(keyed ? keys.high() : digest.high())
            .putLong(keyed ? keys.low() : digest.low())
            .put((byte) kind)
            .putLong(place)
            .putLong(digest.high())
            .putLong(digest.low())
            .array());
    return true;
  }

  private void accept(byte[] entry) {
    if (first == null || !Arrays.equals(first, 0, KEY_BYTES, entry, 0, KEY_BYTES)) {
      endKey();
      first = entry;
    }
    if (entry[KEY_BYTES] != INCOMING) {
      acceptStored(first, entry);
    } else if (incoming++ > 0) {
      impossible |= keyed;
      repeats = repeats == null ? new Places() : repeats;
      repeats.add(placeOf(entry));
    }
  }

  private void acceptStored(byte[] head, byte[] entry) {
    int kind = entry[KEY_BYTES];
    if ((head[KEY_BYTES] & OUTSIDE) != 0) {
      return;
    }
    impossible |= keyed && stored > 0;
    long place = placeOf(entry);
    boolean paired = stored++ < incoming;
    boolean stays =
        paired
            ? (kind & (OUTSIDE | INCOMPARABLE)) == 0
                && Arrays.equals(head, DIGEST_AT, ENTRY_BYTES, entry, DIGEST_AT, ENTRY_BYTES)
            : (kind & ARCHIVED) != 0;
    if (stays) {
      untouched++;
      if ((kind & CONVERTED) != 0) {
        converted.add(place);
      }
    } else if (paired) {
      replaced.add(place);
      written.add(placeOf(head));
      updates.add(placeOf(head));
    } else {
      removed.add(place);
    }
  }

  /** Writes the incoming rows that no stored one has paired with. */
  private void endKey() {
    if (first != null && incoming > stored) {
      written.add(placeOf(first));
      long[] left = {incoming - stored - 1};
      if (repeats != null) {
        repeats.forEach(
            place -> {
              if (left[0]-- > 0) {
                written.add(place);
              }
            });
      }
    }
    repeats = null;
    incoming = 0;
    stored = 0;
  }

  private static long placeOf(byte[] entry) {
    return ByteBuffer.wrap(entry).getLong(PLACE_AT);
  }
}
