package io.icewake.it.harness;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.testing.Database;
import io.icewake.testing.SharedServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Gives a test databases, pipelines and processes, and ends them all after it. When a test fails,
 * its folder is kept and the output of its commands is printed.
 */
public final class TestHarness implements BeforeEachCallback, AfterEachCallback {
  /** The root of the checkout. Tests run in this module's folder. */
  public static final Path CHECKOUT = Path.of("").toAbsolutePath().getParent();

  private final List<Command> commands = new CopyOnWriteArrayList<>();
  private final List<Database> databases = new CopyOnWriteArrayList<>();
  private ExtensionContext test;
  private Path folder;
  private boolean repairsExpected;

  /** The launcher that {@code mvn verify} has laid out; else the checkout's, which builds. */
  public static Path launcher() {
    Path packaged = CHECKOUT.resolve("cdc-ingest/target/icewake/bin/icewake");
    return Files.exists(packaged) ? packaged : CHECKOUT.resolve("bin/icewake");
  }

  @Override
  public void beforeEach(ExtensionContext context) throws IOException {
    test = context;
    folder = Files.createTempDirectory("icewake-it").toRealPath();
  }

  /** For a test that writes past the log. In any other, a repair has hidden a bug. */
  public void expectRepairs() {
    repairsExpected = true;
  }

  /** A new database on a server that all tests share. To restart a server, start your own. */
  public Database database() {
    Database database = SharedServer.of(test).newDatabase();
    databases.add(database);
    return database;
  }

  /** A pipeline from this database to a new warehouse, with a commit every second and no HTTP. */
  public Product product(Database source) {
    return new Product(this, source, folder("pipeline"));
  }

  /** A pipeline whose source is yet to be set. */
  public Product product() {
    return product(null);
  }

  /** A new empty folder whose name starts with this text. */
  public Path folder(String prefix) {
    try {
      return Files.createTempDirectory(folder, prefix);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Starts any program. What it leaves in its temporary folder goes with the test's folder. */
  public Command start(ProcessBuilder builder) {
    builder.environment().putIfAbsent("TMPDIR", folder.toString());
    Command command = new Command(builder, folder);
    commands.add(command);
    return command;
  }

  @Override
  public void afterEach(ExtensionContext context) throws IOException {
    List<String> repairs =
        repairsExpected
            ? List.of()
            : commands.stream()
                .flatMap(command -> command.err().lines())
                .filter(line -> line.matches(".*the audit (repaired|found).*"))
                .toList();
    repairsExpected = false;
    boolean failed = context.getExecutionException().isPresent() || !repairs.isEmpty();
    if (failed) {
      commands.forEach(System.err::println);
      System.err.println("The files of this test are kept in " + folder);
    }
    commands.forEach(Command::close);
    databases.forEach(Database::drop);
    if (!failed) {
      try (Stream<Path> files = Files.walk(folder)) {
        for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
          Files.delete(file);
        }
      }
    }
    assertThat(repairs).as("repairs of rows that were not planted").isEmpty();
  }
}
