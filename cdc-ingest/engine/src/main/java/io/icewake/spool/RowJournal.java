package io.icewake.spool;

import io.icewake.source.ValueCodec;
import io.icewake.writer.scratch.ScratchFile;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Lists of a row's values under rising numbers, for several readers, as long as the disk allows.
 */
public final class RowJournal implements AutoCloseable {
  private final ScratchFile file = new ScratchFile();
  private final DataOutputStream out = new DataOutputStream(file);
  private long added;

  /** One list and its number. */
  public record Entry(long number, List<?> values) {}

  public void add(long number, List<?> values) {
    try {
      out.writeLong(number);
      ValueCodec.write(values, out);
      added++;
    } catch (IOException e) {
      throw failed(e);
    }
  }

  /** Reads from the start, and sees what is added later too. */
  public Reader reader() {
    return new Reader();
  }

  @Override
  public void close() {
    try {
      file.close();
    } catch (IOException e) {
      throw failed(e);
    }
  }

  private static UncheckedIOException failed(IOException cause) {
    return new UncheckedIOException(
        "The rows that a cascade changed cannot be kept in %s: %s"
            .formatted(System.getProperty("java.io.tmpdir"), cause.getMessage()),
        cause);
  }

  /** One reader's place. */
  public final class Reader {
    private final DataInputStream in = new DataInputStream(file.reader());
    private long read;
    private @Nullable Entry next;

    private Reader() {}

    /** The next entry, unless there is none or its number is higher than this one. */
    public @Nullable Entry takeThrough(long number) {
      try {
        if (next == null && read < added) {
          read++;
          next = new Entry(in.readLong(), (List<?>) Objects.requireNonNull(ValueCodec.read(in)));
        }
      } catch (IOException e) {
        throw failed(e);
      }
      Entry entry = next;
      if (entry == null || entry.number > number) {
        return null;
      }
      next = null;
      return entry;
    }
  }
}
