package io.icewake.writer.retention;

import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;

/**
 * Compares locations across the ways that engines spell them: {@code file:/a}, {@code file:///a}
 * and {@code /a}; {@code s3://} and {@code s3a://}; doubled and trailing slashes.
 */
final class FileLocations {
  private static final Pattern LOCAL = Pattern.compile("^file:(//localhost(?=/))?");
  private static final Pattern HADOOP_S3 = Pattern.compile("^s3[an]:");
  private static final Pattern SLASHES = Pattern.compile("/+");

  private FileLocations() {}

  /** The last segment. Files are told apart by it, so that no spelling makes one look unused. */
  static String name(String location) {
    return location.substring(location.lastIndexOf('/') + 1);
  }

  static String dataDirectory(TableMetadata table) {
    return table.property(TableProperties.WRITE_DATA_LOCATION, child(table.location(), "data"));
  }

  static String metadataDirectory(TableMetadata table) {
    return table.property(
        TableProperties.WRITE_METADATA_LOCATION, child(table.location(), "metadata"));
  }

  /** The path of a file below a directory, or empty if it lies elsewhere. */
  static Optional<String> below(String outer, String inner) {
    String prefix = canonical(outer + "/");
    String path = canonical(inner);
    return path.startsWith(prefix) && !path.substring(prefix.length() - 1).contains("/../")
        ? Optional.of(path.substring(prefix.length()))
        : Optional.empty();
  }

  static String child(String directory, String name) {
    return directory.endsWith("/") ? directory + name : directory + "/" + name;
  }

  private static String canonical(String location) {
    String plain = HADOOP_S3.matcher(LOCAL.matcher(location).replaceFirst("")).replaceFirst("s3:");
    return SLASHES.matcher(plain).replaceAll("/");
  }
}
