package io.icewake.plugin.loader;

import static io.icewake.text.ShellQuoting.word;

import io.icewake.config.ConnectorUrl;
import io.icewake.config.DebeziumConnector;
import io.icewake.config.PluginFolder;
import io.icewake.embedded.ConnectorErrorCode;
import io.icewake.failure.SetupException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Says what a plug-in's folder lacks, what to get, and where to put it. */
final class InstallAdvice {
  /** By connector class, the driver that its archive of {@link #VERSION} comes with. */
  static final Map<String, JdbcDriver> DRIVERS =
      Map.of(
          DebeziumConnector.SQLSERVER.className(),
          new JdbcDriver(
              "com.microsoft.sqlserver.jdbc.SQLServerDriver",
              "com.microsoft.sqlserver",
              "mssql-jdbc",
              "12.4.2.jre8"),
          DebeziumConnector.ORACLE.className(),
          new JdbcDriver(OracleLogin.DRIVER, "com.oracle.database.jdbc", "ojdbc11", "23.26.1.0.0"));

  /** The release that the tests run. */
  private static final String VERSION = "3.6.1.Final";

  private static final String ARCHIVE = ".*\\.(tar\\.gz|tgz|tar|zip)";

  private final Path folder;
  private final Optional<DebeziumConnector> connector;

  record JdbcDriver(String className, String group, String artifact, String version) {}

  InstallAdvice(PluginFolder settings) {
    folder = settings.folder();
    connector = settings.url().map(ConnectorUrl::connector);
  }

  SetupException fault(String what, String fix) {
    String subject = connector.isPresent() ? "The connector's folder " : "source.plugin ";
    return refusal(subject + folder + " " + what + ".", fix + ".");
  }

  /** The folder does not hold the whole connector. The words serve if no more is known. */
  SetupException incomplete(String what, String fix) {
    if (Files.isRegularFile(folder) && folder.toString().matches(ARCHIVE)) {
      return fault("is an archive", "Unpack it, and set source.plugin to the folder that gives");
    }
    Optional<Path> packed = archiveIn(folder);
    if (connector.isPresent()) {
      packed = packed.or(() -> archiveIn(folder.getParent()));
    }
    if (packed.isPresent()) {
      return refusal(
          "The connector's archive %s is not unpacked into %s.".formatted(packed.get(), folder),
          "Run `%s`.".formatted(unpacking(packed.get())));
    }
    if (connector.isEmpty()) {
      return fault(what, fix);
    }
    String artifact = connector.get().artifact();
    String archive = "%s-%s-plugin.tar.gz".formatted(artifact, VERSION);
    String coordinates = "io.debezium:%s:%s:tar.gz:plugin".formatted(artifact, VERSION);
    return refusal(
        "Debezium's connector for %s does not come with icewake, and %s %s."
            .formatted(
                connector.get().product(),
                folder,
                Files.exists(folder) ? "does not hold all of it" : "does not exist"),
        "Get %s, which is %s in Maven, and unpack it so that its jars are in that folder: `%s && %s`."
            .formatted(
                archive, coordinates, fetching(coordinates), unpacking(folder.resolve(archive))));
  }

  SetupException missing(JdbcDriver driver) {
    String coordinates = String.join(":", driver.group(), driver.artifact(), driver.version());
    return fault(
        "has no JDBC driver",
        "Put %s-%s.jar, which is %s in Maven, in that folder: `%s`"
            .formatted(driver.artifact(), driver.version(), coordinates, fetching(coordinates)));
  }

  private Optional<Path> archiveIn(@Nullable Path place) {
    if (place == null) {
      return Optional.empty();
    }
    String name =
        connector.map(DebeziumConnector::artifact).orElse("debezium-connector-") + ARCHIVE;
    try (Stream<Path> files = Files.list(place)) {
      return files
          .filter(file -> String.valueOf(file.getFileName()).matches(name))
          .max(Comparator.naturalOrder());
    } catch (IOException | UncheckedIOException unreadable) {
      return Optional.empty();
    }
  }

  /** Maven makes the folder. */
  private String fetching(String coordinates) {
    return "mvn -N dependency:copy -Dartifact=%s -DoutputDirectory=%s"
        .formatted(coordinates, word(folder));
  }

  private String unpacking(Path archive) {
    String command =
        archive.toString().endsWith(".zip")
            ? "unzip -j %s -d %s"
            : "tar -xf %s -C %s --strip-components=1";
    return (archive.startsWith(folder) ? "" : "mkdir -p " + word(folder) + " && ")
        + command.formatted(word(archive), word(folder));
  }

  private static SetupException refusal(String cause, String fix) {
    return new SetupException(ConnectorErrorCode.PLUGIN_UNUSABLE, cause, fix);
  }
}
