package io.icewake.catalog;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * The local file system for the Hadoop catalog. Hadoop's own starts {@code chmod} for each file and
 * folder that it makes; this one leaves their permissions to the process's umask.
 */
final class HadoopLocalFiles extends LocalFileSystem {
  HadoopLocalFiles() {
    super(
        new RawLocalFileSystem() {
          @Override
          public void setPermission(Path path, FsPermission permission) {}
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
