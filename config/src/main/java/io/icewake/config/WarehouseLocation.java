package io.icewake.config;

import java.io.File;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Turns what is written as {@code target.warehouse} into a location with a scheme. */
final class WarehouseLocation {
  private static final String FILE = "file:";
  private static final Pattern SCHEME = Pattern.compile("([A-Za-z][A-Za-z0-9+.-]++):(.*)");

  // What YAML makes of \n, \t, \P, \_ and the like in a double-quoted Windows path.
  private static final Pattern ESCAPED = Pattern.compile("[\\p{Cc}\\v\\u00A0]");
  private static final Pattern WINDOWS_ROOT = Pattern.compile("/?[A-Za-z]:.*|\\\\\\\\.*");

  private WarehouseLocation() {}

  static boolean isLocal(String location) {
    return location.startsWith(FILE);
  }

  static String locate(String text, Path folder, Path home) {
    if (ESCAPED.matcher(text).find()) {
      throw new InvalidValueException(
          "holds a control character, as a backslash makes within double quotes.",
          "Use / or single quotes.");
    }
    Matcher located = SCHEME.matcher(text);
    if (!located.matches()) {
      return local(text, folder, home);
    }
    String scheme = located.group(1).toLowerCase(Locale.ROOT);
    String rest = located.group(2);
    if (scheme.equals("file")) {
      String path = rest.replaceFirst("^//(localhost)?(?=/)|^//(?=[.~])", "");
      if (path.startsWith("//")) {
        throw new InvalidValueException("names a host.", "Write file:///path, with three slashes.");
      }
      if (path.matches(".*%\\p{XDigit}{2}.*")) {
        throw new InvalidValueException(
            "may or may not be percent-encoded.", "Write the plain path, without file:.");
      }
      return local(path, folder, home);
    }
    if (!rest.matches("//.*[^/].*")) {
      throw new InvalidValueException(
          "is not a location.", "Write s3://bucket/folder, or start a path with ./ or /.");
    }
    if (rest.matches("//[^/:@]*+:(?![0-9]++/).*@.*")) {
      throw new InvalidValueException(
          "holds credentials, which would be stored with each table.",
          "Move them to target.catalog.");
    }
    int end = rest.length();
    while (rest.charAt(end - 1) == '/') {
      end--;
    }
    return scheme + ":" + rest.substring(0, end);
  }

  private static String local(String text, Path folder, Path home) {
    if (File.separatorChar == '/' && WINDOWS_ROOT.matcher(text).matches()) {
      throw new InvalidValueException(
          "is a Windows drive or share, which this machine does not have.",
          "Use a path of this machine, or one relative to the settings file.");
    }
    String path = text.replace('\\', '/').replaceFirst("^/(?=[A-Za-z]:)", "");
    String absolute = resolve(path, folder, home).toString();
    return FILE + (absolute.startsWith("/") ? "" : "/") + absolute.replace(File.separator, "/");
  }

  /** A path that may be relative to the settings file, or begin with {@code ~}. */
  static Path resolve(String path, Path folder, Path home) {
    try {
      boolean atHome = path.equals("~") || path.startsWith("~/");
      Path resolved = atHome ? home.resolve("." + path.substring(1)) : folder.resolve(path);
      return resolved.toAbsolutePath().normalize();
    } catch (InvalidPathException invalid) {
      throw new InvalidValueException(
          "is not a path that this machine can spell.", "Use ASCII, or set LC_ALL=C.UTF-8.");
    }
  }
}
