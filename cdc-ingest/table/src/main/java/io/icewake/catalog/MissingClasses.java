package io.icewake.catalog;

import static io.icewake.failure.StandardErrorCode.LIBRARY_MISSING;

import io.icewake.failure.SetupException;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.iceberg.CatalogProperties;

/** Explains a missing class by the folder whose jars the launcher adds to the class path. */
public final class MissingClasses {
  /** Iceberg's reflection keeps the cause only in its message. */
  private static final Pattern MISSING =
      Pattern.compile("(?:ClassNotFoundException|NoClassDefFoundError): ([\\w./$]+)");

  private MissingClasses() {}

  /** For a class that a catalog or a store needs only once it is in use. */
  public static SetupException missing(NoClassDefFoundError error) {
    return missing("The class " + String.valueOf(error.getMessage()).replace('/', '.'));
  }

  private static SetupException missing(String what) {
    return new SetupException(
        LIBRARY_MISSING,
        what + " is missing.",
        "Correct target.catalog, or put its jar and those that it needs into %s."
            .formatted(System.getProperty("icewake.jars", "the class path")));
  }

  static void throwIfCauseOf(RuntimeException failure) {
    Matcher missing = MISSING.matcher(String.valueOf(failure.getMessage()));
    if (missing.find()) {
      throw missing("The class " + missing.group(1).replace('/', '.'));
    }
  }

  /** Some catalogs look for the store's class only when they load a table. */
  static void requireClasses(Map<String, String> properties) {
    String store = properties.get(CatalogProperties.FILE_IO_IMPL);
    if (store != null
        && MissingClasses.class.getClassLoader().getResource(store.replace('.', '/') + ".class")
            == null) {
      throw missing("The class " + store);
    }
    String uri = properties.getOrDefault(CatalogProperties.URI, "");
    Matcher jdbc = Pattern.compile("jdbc:(\\w+):").matcher(uri);
    if (jdbc.lookingAt()) {
      try {
        DriverManager.getDriver(uri);
      } catch (SQLException e) {
        throw missing("A JDBC driver that takes this %s address".formatted(jdbc.group(1)));
      }
    }
  }
}
