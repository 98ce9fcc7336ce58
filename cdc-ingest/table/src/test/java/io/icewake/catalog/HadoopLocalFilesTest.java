package io.icewake.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.fs.FileSystem;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HadoopLocalFilesTest {
  @TempDir Path folder;

  @Test
  void ofTwoCommitsToOneVersionTheSecondFails() throws IOException {
    Path version = folder.resolve("v2.metadata.json");
    Path first = Files.writeString(folder.resolve("first"), "first");
    Path second = Files.writeString(folder.resolve("second"), "second");

    try (FileSystem files = hadoop(folder).getFileSystem(HadoopLocalFiles.configuration(false))) {
      assertThat(files.rename(hadoop(first), hadoop(version))).isTrue();
      assertThat(files.rename(hadoop(second), hadoop(version))).isFalse();
    }

    assertThat(version).hasContent("first");
    assertThat(first).doesNotExist();
  }

  private static org.apache.hadoop.fs.Path hadoop(Path path) {
    return new org.apache.hadoop.fs.Path(path.toUri());
  }
}
