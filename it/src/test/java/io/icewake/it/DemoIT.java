package io.icewake.it;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.it.harness.Command;
import io.icewake.it.harness.QueryEngine;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.HttpTestClient;
import java.io.IOException;
import java.net.ConnectException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class DemoIT {
  @RegisterExtension final TestHarness harness = new TestHarness();
  @TempDir Path temporary;

  @BeforeEach
  void letTheServersUserIn() throws IOException {
    Files.setPosixFilePermissions(temporary, PosixFilePermissions.fromString("rwxr-xr-x"));
  }

  @Test
  void theDemoEndsEqualAndLeavesNothingBehind() {
    Command demo = demo().assertExit(0);

    assertThat(demo.out())
        .containsPattern("\n +orders +[\\d,]+ +[1-9][\\d,]* +[1-9][\\d,]* +0 +[\\d,]+\n")
        .contains("4 tables: 4 equal.", "The mirror equals the source.", "spark-sql");
    assertThat(demo.out()).doesNotContain("Debezium");
    assertThat(demo.err()).isEmpty();
    assertGone(demo);
  }

  @Test
  void theDemoRunsThroughDebeziumsEngineAndSaysSo() {
    Command demo =
        demo(Map.of("ICEWAKE_LIBRARY_LOG", "info"), "--reader", "debezium").assertExit(0);

    assertThat(demo.out())
        .contains("    reader: debezium\n", "Debezium's embedded engine", "4 tables: 4 equal.");
    assertThat(demo.err()).contains("Engine state has changed");
    assertGone(demo);
  }

  @Test
  void whatAKeptDemoSuggestsWorksUntilItIsStopped() throws IOException {
    QueryEngine spark = QueryEngine.spark();
    Command demo = demo("--keep");
    demo.awaitOutput("Ctrl-C");

    Map<String, String> settings =
        Pattern.compile("--conf ([^=]+)=(\\S+)")
            .matcher(demo.out())
            .results()
            .collect(toMap(found -> found.group(1), found -> found.group(2)));
    assertThat(spark.on(settings).sql(find(demo, "-e '(.*)'")).column("status"))
        .containsExactlyInAnyOrder("paid", "shipped", "delivered");
    String sparkPom =
        Files.readString(TestHarness.CHECKOUT.resolve("it/src/readers/spark/pom.xml"));
    assertThat(find(demo, "--packages (\\S+)").split(","))
        .allSatisfy(artifact -> assertThat(sparkPom).containsSubsequence(artifact.split(":")));
    Command status =
        harness.start(new ProcessBuilder("sh", "-c", find(demo, "(.* status --config .*)")));
    assertThat(status.assertExit(0).out()).contains("public.orders");
    Command trino =
        harness.start(new ProcessBuilder("sh", "-c", find(demo, "(.* reader-config trino .*)")));
    String page = find(demo, "status page:\\s+(\\S+)/");
    assertThat(trino.assertExit(0).out()).contains("iceberg.rest-catalog.uri=" + page);
    assertThat(new HttpTestClient(page).get("/").body()).contains("<title>icewake</title>");

    // A test run in the background passes on an ignored SIGINT, and the JVM treats the two alike.
    demo.terminate().assertExit(0);
    assertGone(demo);
  }

  @Test
  void aKilledDemoStillRemovesItsServer() {
    Command demo = demo();
    demo.awaitOutput("The shop opens");
    List<ProcessHandle> cleaners = ProcessHandle.of(demo.pid()).orElseThrow().children().toList();

    demo.kill();

    cleaners.forEach(cleaner -> cleaner.onExit().join());
    assertGone(demo);
  }

  private Command demo(String... options) {
    return demo(Map.of(), options);
  }

  private Command demo(Map<String, String> environment, String... options) {
    ProcessBuilder builder =
        new ProcessBuilder(
            Stream.concat(Stream.of(TestHarness.launcher().toString(), "demo"), Stream.of(options))
                .toList());
    builder.environment().putAll(environment);
    builder.environment().put("TMPDIR", temporary.toString());
    return harness.start(builder.directory(temporary.toFile()));
  }

  private void assertGone(Command demo) {
    assertThat(temporary).isDirectoryNotContaining("glob:**/icewake-{pg,demo,programs}*");
    int port = Integer.parseInt(find(demo, "127.0.0.1:(\\d+)"));
    assertThatThrownBy(() -> new Socket("127.0.0.1", port).close())
        .isInstanceOf(ConnectException.class);
  }

  private static String find(Command demo, String pattern) {
    Matcher matcher = Pattern.compile(pattern).matcher(demo.out());
    assertThat(matcher.find()).as("%s in %s", pattern, demo).isTrue();
    return matcher.group(1);
  }
}
