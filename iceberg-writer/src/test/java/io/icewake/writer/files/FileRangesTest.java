package io.icewake.writer.files;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.writer.files.FileRanges.Range;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.io.FileIO;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class FileRangesTest {
  private static final int LENGTH = 100_000;

  private final InMemoryFileIO store = new InMemoryFileIO();
  private final String location = "/" + UUID.randomUUID() + ".parquet";

  @AfterEach
  void deleteFile() {
    store.deleteFile(location);
  }

  @Test
  void aWriterReadsFooterAndIndexOnceAndItsSuccessorFindsTheRestoredFile() {
    FileIO writer = new CachingFileIO(() -> store, new FileCache(0));
    fill(1);
    assertThat(indexAndFooter(writer)).containsExactly(1, 1);

    fill(2);

    assertThat(indexAndFooter(writer)).containsExactly(1, 1);
    assertThat(indexAndFooter(new CachingFileIO(() -> store, new FileCache(0))))
        .containsExactly(2, 2);
  }

  private void fill(int value) {
    byte[] bytes = new byte[LENGTH];
    Arrays.fill(bytes, (byte) value);
    store.addFile(location, bytes);
  }

  private byte[] indexAndFooter(FileIO io) {
    try (FileRanges ranges = new FileRanges(io, location, LENGTH)) {
      ranges.holdTail(8);
      ranges.prefetchMetadata(List.of(new Range(100, 200)));
      return new byte[] {ranges.read(100, 1).get(), ranges.read(LENGTH - 1, 1).get()};
    }
  }
}
