package io.icewake.writer.scratch;

import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;

/**
 * Records that are appended to a scratch file and read back in order. One thread uses it and its
 * readers at a time. Every failure is a {@link ScratchException}.
 */
public final class RecordFile implements AutoCloseable {
  /** Writes one record. */
  public interface Encoder {
    void write(DataOutputStream out) throws IOException;
  }

  /** Reads all the bytes of one record. */
  public interface Decoder<T> {
    T read(DataInputStream in) throws IOException;
  }

  private final String failure;
  private final ScratchFile file = new ScratchFile();
  private final DataOutputStream out = new DataOutputStream(file);
  private long size;

  /**
   * Creates no file until the records outgrow a block.
   *
   * @param failure the start of the error message, which goes on with "in" and the folder
   */
  public RecordFile(String failure) {
    this.failure = failure;
  }

  public void append(Encoder record) {
    try {
      record.write(out);
      size++;
    } catch (IOException e) {
      throw new ScratchException(failure, e);
    }
  }

  /** The number of records. */
  public long size() {
    return size;
  }

  public Reader reader() {
    return new Reader();
  }

  @Override
  public void close() {
    try {
      file.close();
    } catch (IOException e) {
      throw new ScratchException(failure, e);
    }
  }

  /** Reads from the first record, and also sees those that are appended later. */
  public final class Reader {
    private final DataInputStream in = new DataInputStream(file.reader());
    private long position;

    private Reader() {}

    public boolean hasNext() {
      return position < size;
    }

    public <T> T next(Decoder<T> record) {
      try {
        position++;
        return record.read(in);
      } catch (IOException e) {
        throw new ScratchException(failure, e);
      }
    }

    /** The number of records read so far. */
    public long position() {
      return position;
    }
  }
}
