package io.icewake.it.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A user's way from a URL to a connector that loads, with nothing at the URL's port. */
class ConnectorInstallIT {
  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  void eachCommandSaysWhatToGetAndWhereToPutIt() throws IOException {
    Path jars = harness.folder("jars");
    String address = "127.0.0.1:" + closedPort();
    String url = "jdbc:oracle:thin:cdc/hunter2@//" + address + "/cdb?pdb=erp";
    Product product =
        harness.product().set("source.url", url).environment("ICEWAKE_JARS", jars.toString());

    for (List<String> words :
        List.of(List.of("init", "--force", url), List.of("check", "--sql"), List.of("run"))) {
      assertThat(product.command(words.toArray(String[]::new)).assertExit(2).output())
          .contains(
              "debezium-connector-oracle-3.6.1.Final-plugin.tar.gz",
              "io.debezium:debezium-connector-oracle:3.6.1.Final:tar.gz:plugin",
              jars.resolve("debezium-connector-oracle") + " does not exist")
          .doesNotContain("hunter2");
    }
    assertThat(product.command("status").assertExit(0).output())
        .contains("erp: oracle://cdc:***@" + address + "/cdb?pdb=erp")
        .doesNotContain("hunter2");
    assertThat(product.command("teardown").assertExit(2).output())
        .contains("oracle://cdc:***@")
        .doesNotContain("hunter2", "slot");
  }

  @Test
  void theAdviceLeadsFromAnArchiveWithoutItsDriverToAConnectorThatRuns() throws IOException {
    Path real = Plugins.folder("sqlserver");
    Path jars = harness.folder("my jar's");
    Path folder = jars.resolve("debezium-connector-sqlserver");
    Path archive = jars.resolve("debezium-connector-sqlserver-3.6.1.Final-plugin.tar");
    String parent = real.getParent().toString();
    run(
        "tar",
        "-cf",
        archive.toString(),
        "--exclude=mssql-jdbc*",
        "-C",
        parent,
        real.getFileName().toString());
    String url =
        "sqlserver://127.0.0.1:%d;databaseName=erp;user=cdc;password=hunter2;loginTimeout=1";
    Product product =
        harness
            .product()
            .set("source.url", url.formatted(closedPort()))
            .environment("ICEWAKE_JARS", jars.toString());

    String packed = product.command("check").assertExit(2).out();
    assertThat(packed).contains(archive + " is not unpacked");
    run("sh", "-c", packed.split("`", -1)[1]);

    Path driver;
    try (Stream<Path> files = Files.list(real)) {
      driver = files.filter(file -> file.toString().contains("mssql-jdbc")).findAny().orElseThrow();
    }
    assertThat(product.command("check").assertExit(2).out())
        .contains(folder + " has no JDBC driver", "Put " + driver.getFileName());
    Files.copy(driver, folder.resolve(driver.getFileName()));

    Command check = product.environment("ICEWAKE_LIBRARY_LOG", "debug").command("check");
    assertThat(check.assertExit(3).output())
        .contains("cannot reach the source")
        .doesNotContain("hunter2");
  }

  private void run(String... words) {
    harness.start(new ProcessBuilder(words)).assertExit(0);
  }

  private static int closedPort() throws IOException {
    try (ServerSocket unused = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      return unused.getLocalPort();
    }
  }
}
