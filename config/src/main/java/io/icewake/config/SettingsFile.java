package io.icewake.config;

import static io.icewake.config.SettingsErrorCode.SETTINGS_ENCODING;
import static io.icewake.config.SettingsErrorCode.SETTINGS_TOO_LARGE;
import static io.icewake.config.SettingsErrorCode.SETTINGS_UNREADABLE;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.snakeyaml.engine.v2.api.YamlUnicodeReader;

/** Reads settings. Every error that is found is in the one {@link SettingsException}. */
public final class SettingsFile {
  private static final int MAX_BYTES = 1 << 20;
  private static final String DEFAULT_NAME = "icewake.yaml";
  private static final String HEAP_OPTION = "ICEWAKE_HEAP=";

  private SettingsFile() {}

  /**
   * Reads a file in UTF-8, or with a byte-order mark in UTF-16 or UTF-32.
   *
   * @param environment the values of the variables that the file may use
   * @param maxHeapBytes what the memory settings must fit in
   */
  public static Settings read(Path file, Map<String, String> environment, long maxHeapBytes) {
    return reader(file.toString(), text(file), environment)
        .read(folder(file), maxHeapBytes, HEAP_OPTION);
  }

  /** Reads only as much of a file as the change feed needs. */
  public static FeedSettings readForFeed(Path file, Map<String, String> environment) {
    return reader(file.toString(), text(file), environment).readForFeed(folder(file));
  }

  /** Reads text as if it were the file {@code icewake.yaml} in the folder. */
  public static Settings parse(
      String text, Path folder, Map<String, String> environment, long maxHeapBytes) {
    return parse(text, folder, environment, maxHeapBytes, HEAP_OPTION);
  }

  /** The same, in a process whose heap is raised with {@code heapOption} and then a size. */
  public static Settings parse(
      String text,
      Path folder,
      Map<String, String> environment,
      long heapBytes,
      String heapOption) {
    checkSize(DEFAULT_NAME, text.getBytes(StandardCharsets.UTF_8).length);
    return reader(DEFAULT_NAME, text, environment).read(folder, heapBytes, heapOption);
  }

  private static Path folder(Path file) {
    return file.toAbsolutePath().resolveSibling(".");
  }

  private static String text(Path file) {
    String name = file.toString();
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      checkSize(name, bytes.length);
      StringWriter text = new StringWriter();
      new YamlUnicodeReader(new ByteArrayInputStream(bytes)).transferTo(text);
      return text.toString();
    } catch (CharacterCodingException e) {
      throw refusal(
          SETTINGS_ENCODING,
          name,
          "The file is not in UTF-8, nor in UTF-16 or UTF-32 with a byte-order mark.",
          "Save the file as UTF-8.");
    } catch (NoSuchFileException e) {
      throw unreadable(
          name,
          "There is no such file.",
          "Write one with `icewake init URL`, or name one with --config.");
    } catch (AccessDeniedException e) {
      throw unreadable(
          name, "This user may not read the file.", "Change its owner or its permissions.");
    } catch (IOException e) {
      throw Files.isDirectory(file)
          ? unreadable(name, "This is a folder.", "Name the settings file in it.")
          : unreadable(
              name, "The file cannot be read (" + e.getMessage() + ").", "Check the path.");
    }
  }

  private static SettingsReader reader(String name, String text, Map<String, String> environment) {
    SettingsErrors errors = new SettingsErrors(name);
    YamlNode document = YamlReader.read(text, errors);
    if (!(document instanceof YamlNode.Mapping) && !document.isNull()) {
      String fix = "Write each setting as key: value, with the space.";
      throw errors.fatal(document.line(), "The file holds no keys.", fix);
    }
    return new SettingsReader(document, environment, errors);
  }

  private static void checkSize(String name, int bytes) {
    if (bytes > MAX_BYTES) {
      String fix = "Use globs in place of long lists of tables.";
      throw refusal(SETTINGS_TOO_LARGE, name, "The file is over 1 MiB.", fix);
    }
  }

  private static SettingsException unreadable(String name, String complaint, String fix) {
    return refusal(SETTINGS_UNREADABLE, name, complaint, fix);
  }

  private static SettingsException refusal(
      SettingsErrorCode code, String name, String complaint, String fix) {
    return new SettingsException(List.of(new SettingsError(code, name, "", complaint, fix)));
  }
}
