package io.icewake.writer.scratch;

import java.io.DataInputStream;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Sorts byte strings, as unsigned, through files in the temporary folder.
 *
 * @see ScratchException
 */
public final class ByteSorter extends ExternalSorter<byte[]> {
  /** An open run costs a file handle and two blocks of memory. */
  private static final int MAX_OPEN_RUNS = 32;

  private static final int ARRAY_OVERHEAD = 32;

  public ByteSorter(long memoryBytes) {
    super(
        Arrays::compareUnsigned,
        entry -> entry.length + ARRAY_OVERHEAD,
        new Limits(memoryBytes - memoryBytes / 8, memoryBytes / 8, MAX_OPEN_RUNS),
        FileRun::new);
  }

  private static final class FileRun implements Run<byte[]> {
    private final RecordFile file = new RecordFile("Cannot sort");
    private final RecordFile.Reader reader = file.reader();
    private int longest;

    FileRun(Run<byte[]> entries) {
      try {
        entries.forEach(this::append);
      } catch (RuntimeException e) {
        file.close();
        throw e;
      }
    }

    private void append(byte[] entry) {
      longest = Math.max(longest, entry.length);
      file.append(
          out -> {
            out.writeInt(entry.length);
            out.write(entry);
          });
    }

    private static byte[] read(DataInputStream in) throws IOException {
      byte[] entry = new byte[in.readInt()];
      in.readFully(entry);
      return entry;
    }

    @Override
    public byte @Nullable [] next() {
      return reader.hasNext() ? reader.next(FileRun::read) : null;
    }

    /** A merge holds one entry of each run. */
    @Override
    public long memoryBytes() {
      return longest;
    }

    @Override
    public void close() {
      file.close();
    }
  }
}
