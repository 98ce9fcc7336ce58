package io.icewake.catalog;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * The local file system for the Hadoop catalog. Hadoop's own starts {@code chmod} for each file and
 * folder that it makes; this one leaves their permissions to the process's umask.
 *
 * <p>That catalog commits by renaming a file to the next version, and a rename would replace the
 * file of a rival, such as a consumer of the change feed. A hard link fails instead.
 */
final class HadoopLocalFiles extends LocalFileSystem {
  HadoopLocalFiles() {
    super(
        new RawLocalFileSystem() {
          @Override
          public void setPermission(Path path, FsPermission permission) {}

          @Override
          public boolean rename(Path from, Path to) throws IOException {
            if (!to.getName().matches("v\\d+\\..*metadata\\.json.*")) {
              return super.rename(from, to);
            }
            try {
              Files.createLink(pathToFile(to).toPath(), pathToFile(from).toPath());
            } catch (FileAlreadyExistsException e) {
              return false;
            } catch (FileSystemException | UnsupportedOperationException noHardLinks) {
              return super.rename(from, to);
            }
            delete(from, false);
            return true;
          }
        });
  }

  /** Settings under which Hadoop uses this class for {@code file:} locations. */
  static Configuration configuration(boolean readSiteFiles) {
    Configuration settings = new Configuration(readSiteFiles);
    settings.set("fs.file.impl", HadoopLocalFiles.class.getName());
    // Hadoop's cache ignores the settings, and may already hold its own class.
    settings.setBoolean("fs.file.impl.disable.cache", true);
    return settings;
  }
}
