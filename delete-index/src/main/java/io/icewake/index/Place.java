package io.icewake.index;

/**
 * A file's number and a row's position in it, packed into a long that is never negative. Places
 * sort by file, then by row.
 */
public final class Place {
  public static final int MAX_FILE = (1 << 28) - 1;
  public static final long MAX_ROW = Integer.MAX_VALUE;

  private static final int ROW_BITS = 31;

  private Place() {}

  /** Packs a file from 0 to {@link #MAX_FILE} and a row from 0 to {@link #MAX_ROW}. */
  public static long of(int file, long row) {
    if (file < 0 || file > MAX_FILE || row < 0 || row > MAX_ROW) {
      throw new IllegalArgumentException(
          "Cannot index row %d of file %d: rows go from 0 to %d, and files from 0 to %d"
              .formatted(row, file, MAX_ROW, MAX_FILE));
    }
    return (long) file << ROW_BITS | row;
  }

  public static int file(long place) {
    return (int) (place >>> ROW_BITS);
  }

  public static long row(long place) {
    return place & MAX_ROW;
  }

  static long checked(long place) {
    if (place >>> ROW_BITS > MAX_FILE) {
      throw new IllegalArgumentException("Not a place: " + place);
    }
    return place;
  }
}
