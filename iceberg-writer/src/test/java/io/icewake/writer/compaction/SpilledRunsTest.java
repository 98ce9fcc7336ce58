package io.icewake.writer.compaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.index.Place;
import io.icewake.writer.files.FileStore;
import io.icewake.writer.files.LocalFileIO;
import io.icewake.writer.files.PackedRow;
import io.icewake.writer.scratch.ExternalSorter.Run;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SpilledRunsTest {
  @TempDir Path folder;

  @Test
  void aRowThatNeedsAFileOfItsOwnIsSetAsideAndReadBack() {
    int size = Math.toIntExact(Runtime.getRuntime().maxMemory() / 32);
    Deque<RewriteRow> rows = new ArrayDeque<>();
    for (int bytes : List.of(1, size, 2)) {
      rows.add(
          new RewriteRow(
              PackedRow.of(new Object[] {ByteBuffer.allocate(bytes), Place.of(0, rows.size())}),
              0,
              null));
    }
    Schema schema = new Schema(Types.NestedField.optional(1, "v", Types.BinaryType.get()));
    FileStore store = new FileStore(new LocalFileIO(), new FewFiles(folder, new AtomicInteger()));
    SpilledRuns scratch =
        new SpilledRuns(
            store,
            schema,
            1 << 20,
            row -> new RewriteRow(row, 0, null),
            new WorkThrottle(() -> {}));

    List<Integer> sizes = new ArrayList<>();
    try (Run<RewriteRow> read = scratch.write(rows::poll)) {
      for (RewriteRow row = read.next(); row != null; row = read.next()) {
        sizes.add(((ByteBuffer) row.values.get(0)).remaining());
      }
    }

    assertThat(sizes).containsExactly(1, size, 2);
  }

  private record FewFiles(Path folder, AtomicInteger count) implements LocationProvider {
    @Override
    public String newDataLocation(String name) {
      assertThat(count.incrementAndGet()).as("files for three rows").isLessThanOrEqualTo(3);
      return "file:" + folder.resolve(name);
    }

    @Override
    public String newDataLocation(PartitionSpec spec, StructLike partition, String name) {
      return newDataLocation(name);
    }
  }
}
