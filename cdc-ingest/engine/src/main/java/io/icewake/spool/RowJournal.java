package io.icewake.spool;

import static java.util.Objects.requireNonNull;

import io.icewake.source.ValueCodec;
import io.icewake.writer.scratch.RecordFile;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Lists of a row's values under rising numbers, for several readers, as long as the disk allows.
 */
public final class RowJournal implements AutoCloseable {
  private final RecordFile file = new RecordFile("The rows that a cascade changed cannot be kept");

  /** One list and its number. */
  public record Entry(long number, List<?> values) {}

  public void add(long number, List<?> values) {
    file.append(
        out -> {
          out.writeLong(number);
          ValueCodec.write(values, out);
        });
  }

  /** Reads from the start, and sees what is added later too. */
  public Reader reader() {
    return new Reader();
  }

  @Override
  public void close() {
    file.close();
  }

  /** One reader's position. */
  public final class Reader {
    private final RecordFile.Reader records = file.reader();
    private @Nullable Entry next;

    private Reader() {}

    /** The next entry, unless there is none or its number is higher than this one. */
    public @Nullable Entry takeThrough(long number) {
      if (next == null && records.hasNext()) {
        next =
            records.next(
                in -> new Entry(in.readLong(), (List<?>) requireNonNull(ValueCodec.read(in))));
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
