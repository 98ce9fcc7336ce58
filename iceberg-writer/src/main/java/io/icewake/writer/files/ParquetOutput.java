package io.icewake.writer.files;

import java.io.IOException;
import org.apache.iceberg.io.OutputFile;
import org.apache.parquet.io.DelegatingPositionOutputStream;
import org.apache.parquet.io.PositionOutputStream;

/** A new Iceberg file as Parquet wants it. Iceberg's own adapter is not public. */
final class ParquetOutput implements org.apache.parquet.io.OutputFile {
  private final OutputFile file;
  private long length;

  ParquetOutput(OutputFile file) {
    this.file = file;
  }

  /** Known once the stream is closed, without asking the store. */
  long length() {
    return length;
  }

  @Override
  public PositionOutputStream create(long blockSizeHint) {
    org.apache.iceberg.io.PositionOutputStream stream = file.create();
    return new DelegatingPositionOutputStream(stream) {
      @Override
      public long getPos() throws IOException {
        return stream.getPos();
      }

      @Override
      public void close() throws IOException {
        length = stream.getPos();
        stream.close();
      }
    };
  }

  @Override
  public PositionOutputStream createOrOverwrite(long blockSizeHint) {
    return create(blockSizeHint);
  }

  @Override
  public boolean supportsBlockSize() {
    return false;
  }

  @Override
  public long defaultBlockSize() {
    return 0;
  }
}
