package io.icewake.config;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Reads settings. Every fault that is found is in the one {@link SettingsException}. */
public final class SettingsFile {
  private static final int MAX_BYTES = 1 << 20;
  private static final String DEFAULT_NAME = "icewake.yaml";

  private SettingsFile() {}

  /**
   * Reads a file in UTF-8, UTF-16 or UTF-32.
   *
   * @param environment the values of the variables that the file may use
   * @param maxHeapBytes what the memory settings must fit in
   */
  public static Settings read(Path file, Map<String, String> environment, long maxHeapBytes) {
    return reader(file.toString(), text(file), environment).read(folder(file), maxHeapBytes);
  }

  /** Reads only as much of a file as the change feed needs. */
  public static FeedSettings readForFeed(Path file, Map<String, String> environment) {
    return reader(file.toString(), text(file), environment).readForFeed(folder(file));
  }

  private static Path folder(Path file) {
    return file.toAbsolutePath().resolveSibling(".");
  }

  private static String text(Path file) {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(file)) {
      bytes = in.readNBytes(MAX_BYTES + 1);
    } catch (IOException failure) {
      throw new SettingsException(List.of(file + ": " + explain(file, failure)));
    }
    checkSize(file.toString(), bytes.length);
    // Bytes that do not decode are refused later, and only in a value: in a comment they do no
    // harm.
    return new String(bytes, encoding(bytes));
  }

  /** Reads text as if it were the file {@code icewake.yaml} in the folder. */
  public static Settings parse(
      String text, Path folder, Map<String, String> environment, long maxHeapBytes) {
    checkSize(DEFAULT_NAME, text.getBytes(StandardCharsets.UTF_8).length);
    return reader(DEFAULT_NAME, text, environment).read(folder, maxHeapBytes);
  }

  private static SettingsReader reader(String name, String text, Map<String, String> environment) {
    SettingsErrors errors = new SettingsErrors(name);
    YamlNode document = YamlReader.read(text, errors);
    if (!(document instanceof YamlNode.Mapping) && !document.isNull()) {
      throw errors.fatal(
          document.line(),
          "The file holds no keys. Write each setting as key: value, with the space.");
    }
    return new SettingsReader(document, environment, errors);
  }

  private static void checkSize(String name, int bytes) {
    if (bytes > MAX_BYTES) {
      throw new SettingsException(
          List.of(name + ": The file is over 1 MiB. Use globs in place of long lists of tables."));
    }
  }

  private static String explain(Path file, IOException failure) {
    if (failure instanceof NoSuchFileException) {
      return "There is no such file. Write one with `icewake init URL`, or name one with --config.";
    }
    if (failure instanceof AccessDeniedException) {
      return "This user may not read the file. Change its owner or its permissions.";
    }
    return Files.isDirectory(file)
        ? "This is a folder. Name the settings file in it."
        : "The file cannot be read (" + failure.getMessage() + "). Check the path.";
  }

  /** YAML's own rule: a byte-order mark, or else the zero bytes of a first character in ASCII. */
  private static Charset encoding(byte[] bytes) {
    if (bytes.length < 4) {
      return StandardCharsets.UTF_8;
    }
    if (bytes[0] == 0 && bytes[1] == 0) {
      return Charset.forName("UTF-32BE");
    }
    if (bytes[2] == 0 && bytes[3] == 0) {
      return Charset.forName("UTF-32LE");
    }
    if (bytes[0] == 0 || bytes[0] == (byte) 0xFE) {
      return StandardCharsets.UTF_16BE;
    }
    return bytes[1] == 0 || bytes[0] == (byte) 0xFF
        ? StandardCharsets.UTF_16LE
        : StandardCharsets.UTF_8;
  }
}
