package io.icewake.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import io.icewake.testing.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.ToolProvider;

/** The programs in it/src/peers, each in a JVM of its own with its own class path. */
record Peers(Plan plan, PostgresWorkload shop, Daemon daemon) {
  private static final String SLOT = "peer";

  Run debeziumSnapshot() throws Exception {
    shop.dropSlots();
    long rows = shop.rows();
    return run("debezium", List.of(), "initial", rows, rows * (rows - 1) / 2);
  }

  Run debeziumStream() throws Exception {
    shop.copySlot(daemon.savedSlot(), SLOT);
    return run("debezium", List.of(), "no_data", shop.changes(), shop.keySum());
  }

  /** It starts from the same table as icewake does. */
  Run flink() throws Exception {
    daemon.rewind();
    shop.copySlot(daemon.savedSlot(), SLOT);
    List<String> options =
        List.of(
            "-Xmx2g",
            "-XX:+UseParallelGC",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "--add-opens=java.base/java.lang=ALL-UNNAMED",
            "--add-opens=java.base/java.util=ALL-UNNAMED",
            "--add-opens=java.base/java.nio=ALL-UNNAMED");
    Run run = run("flink", options, daemon.warehouse().toString(), shop.changes(), shop.keySum());
    daemon.check();
    return run;
  }

  /** A peer prints "first" at its first record, and "done" and the sum of the keys at its last. */
  private Run run(String name, List<String> options, String argument, long records, long keySum)
      throws Exception {
    Path folder = plan.newFolder(name);
    Database source = shop.database();
    List<String> command = new ArrayList<>(List.of(Tools.jdk(17).resolve("bin/java").toString()));
    command.addAll(options);
    command.addAll(List.of("-Djava.io.tmpdir=" + folder, "-cp", compile(name, folder), "Peer"));
    Stream.of(source.server().port(), source.name(), SLOT, daemon.name(), records, argument)
        .forEach(word -> command.add(word.toString()));
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().put("PGPASSWORD", source.server().password());
    try (ChildProcess child = new ChildProcess(builder)) {
      ChildProcess.Mark first = child.awaitLine("peer: first");
      ChildProcess.Mark done = child.awaitLine("peer: done");
      assertThat(done.line()).as("the sum of the keys that %s saw", name).endsWith(" " + keySum);
      return child.between(first, done, records);
    }
  }

  /** Returns the class path. */
  static String compile(String name, Path folder) throws IOException {
    Path jars = Tools.folder(name).resolve("classpath");
    if (!Files.exists(jars)) {
      throw new IllegalStateException(name + " is not installed. Run bin/test install peers.");
    }
    String classPath = folder + ":" + Files.readString(jars).strip();
    String source = TestHarness.CHECKOUT.resolve("it/src/peers/" + name + "/Peer.java").toString();
    int exit =
        ToolProvider.getSystemJavaCompiler()
            .run(
                null,
                null,
                null,
                "--release=17",
                "-proc:none",
                "-nowarn",
                "-d",
                folder.toString(),
                "-cp",
                classPath,
                source);
    assertThat(exit).as("the compiler's exit code").isZero();
    return classPath;
  }
}
