package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.it.harness.WarehouseReader;
import io.icewake.testing.Database;
import io.icewake.testing.TcpProxy;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;

class OutputIT {
  private static final String TABLE = "public.items";
  private static final String PREFIX = "\\d{4}-\\d\\d-\\d\\d \\d\\d:\\d\\d:\\d\\d (INFO |WARN ) ";

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void aCopyShowsItsProgressAndThenEachCommitGetsOneShortLine() throws IOException {
    Database source = largeTable();
    try (TcpProxy proxy = new TcpProxy(source.server().port()).holdAfter(2 << 20)) {
      Product product = through(proxy, source);
      Command daemon = product.start();
      Pattern progress = Pattern.compile("public.items: copied [1-9][\\d,]* rows, about \\d\\d?%");
      daemon.await("a line of progress", () -> progress.matcher(daemon.err()).find());
      proxy.release();
      daemon.awaitOutput("public.items: copy published, 40,000 rows");
      for (int rows = 2; rows <= 4; rows++) {
        source.execute("update items set note = 'secret' where id <= " + rows);
        daemon.awaitOutput(": " + rows + " changes, " + rows + " position and 0 equality deletes");
      }
      daemon.terminate().assertExit(0);

      List<String> lines = daemon.err().lines().toList();
      assertThat(daemon.out()).isEmpty();
      assertThat(lines)
          .allMatch(line -> line.matches(PREFIX + ".+"))
          .noneMatch(line -> line.contains("secret"));
      assertThat(lines.stream().dropWhile(line -> !line.contains("copy published")))
          .hasSize(WarehouseReader.history(product.mirror().table(TABLE)).size())
          .hasSize(4)
          .allMatch(line -> line.length() <= 120);
      assertThat(lines.stream().filter(line -> !line.contains(TABLE)))
          .as("the start, and a warning about the server's set-up")
          .hasSize(2);
    }
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, disabledReason = "It gets a terminal from util-linux's script")
  void onATerminalACopyShowsABar() throws IOException {
    Database source = largeTable();
    try (TcpProxy proxy = new TcpProxy(source.server().port()).holdAfter(2 << 20)) {
      ProcessBuilder builder =
          new ProcessBuilder("script", "-qefc", "exec \"$LAUNCHER\" run --once", "/dev/null")
              .directory(through(proxy, source).settingsFile().getParent().toFile());
      builder
          .environment()
          .putAll(
              Map.of(
                  "LAUNCHER",
                  TestHarness.launcher().toString(),
                  "TERM",
                  "xterm",
                  "SHELL",
                  "/bin/sh"));
      Command command = harness.start(builder);

      Pattern bar = Pattern.compile("public.items \\[#+-+] [\\d,]+ rows\r");
      command.await("a bar", () -> bar.matcher(command.out()).find());
      proxy.release();

      assertThat(command.assertExit(0).out()).contains("copy published, 40,000 rows");
    }
  }

  @Test
  void allFaultsInTheSettingsComeAtOnceWithTheirLinesAndNothingIsCreated() throws IOException {
    Path folder = harness.folder("faults");
    Files.writeString(
        folder.resolve("icewake.yaml"),
        """
        source:
          url: postgresql://cdc:${ICEWAKE_UNSET}@127.0.0.1:1/shop
        target:
          warehouse: ./warehouse
        commit:
          intreval: 5s
        index:
          memory: lots
        """);

    Command run =
        harness.start(
            new ProcessBuilder(TestHarness.launcher().toString(), "run")
                .directory(folder.toFile()));

    assertThat(run.assertExit(2).err().lines())
        .satisfiesExactly(
            line -> assertThat(line).contains("icewake.yaml:2:", "ICEWAKE_UNSET"),
            line -> assertThat(line).contains("icewake.yaml:6:", "intreval", "\"interval\""),
            line -> assertThat(line).contains("icewake.yaml:8:", "index.memory"));
    assertThat(run.out()).isEmpty();
    assertThat(folder.toFile().list()).containsExactly("icewake.yaml");
  }

  private Database largeTable() {
    Database source = harness.database();
    source.execute(
        "create table items (id int primary key, note text)",
        "insert into items select g, repeat(md5(g::text), 8) from generate_series(1, 40000) g",
        "analyze items");
    return source;
  }

  private Product through(TcpProxy proxy, Database source) {
    return harness
        .product(source)
        .set("source.url", proxy.url(source))
        .set("maintenance.enabled", false);
  }
}
