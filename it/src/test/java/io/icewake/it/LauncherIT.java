package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.sun.security.auth.module.UnixSystem;
import io.icewake.it.harness.Command;
import io.icewake.it.harness.Product;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import io.icewake.testing.Tools;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LauncherIT {
  private static final String VERSION = System.getProperty("icewake.version");

  @RegisterExtension final TestHarness harness = new TestHarness();

  @Test
  @Timeout(value = 15, unit = TimeUnit.MINUTES)
  void aFreshCloneBuildsOnceForTwoCallersMirrorsAndBuildsAgainOnlyAfterAChange()
      throws IOException {
    Path checkout = freshClone();
    Path elsewhere = harness.folder("else where");
    Path link = elsewhere.resolve("icewake");
    Files.createSymbolicLink(link, elsewhere.relativize(checkout.resolve("bin/icewake")));
    Path jar = checkout.resolve("cdc-ingest/target/icewake/lib/icewake.jar");

    List<Command> callers =
        List.of(launch(link, Map.of(), "--version"), launch(link, Map.of(), "--version"));
    for (Command caller : callers) {
      caller.exitCode(Duration.ofMinutes(10));
      assertThat(caller.assertExit(0).output()).isEqualTo("icewake " + VERSION + "\n");
    }
    Object built = Files.getLastModifiedTime(jar);
    mirrorAsAnOrdinaryUser(link, 17);
    mirrorAsAnOrdinaryUser(link, 25);
    assertThat(Files.getLastModifiedTime(jar)).isEqualTo(built);

    Files.writeString(checkout.resolve("config/src/main/java/Broken.java"), "class Broken {");
    Command broken = launch(link, Map.of(), "--version").assertExit(2);
    assertThat(broken.out()).isEmpty();
    assertThat(broken.err()).contains("Broken.java", "the build failed");
  }

  @ParameterizedTest(name = "JDK {0}")
  @ValueSource(ints = {17, 25})
  void theUnpackedTarballMirrorsATableWithNoWarningInAnyLocale(int java) throws IOException {
    assumeFalse(Boolean.getBoolean("quick"), "-Dquick makes no tarball");
    Path folder = harness.folder("un packed");
    Path tarball = TestHarness.CHECKOUT.resolve("cdc-ingest/target/icewake-" + VERSION + ".tar.gz");
    harness
        .start(new ProcessBuilder("tar", "-xzf", tarball.toString(), "-C", folder.toString()))
        .assertExit(0);
    Path home = folder.resolve("icewake-" + VERSION);

    mirrorAsAnOrdinaryUser(home.resolve("bin/icewake"), java);

    assertThat(home.resolve("settings.schema.json")).content().contains("give-up-after");
    assertThat(home.resolve("examples/icewake.service")).content().contains("bin/icewake run");
    assertThat(home.resolve("examples/rest.yaml")).isNotEmptyFile();
    assertThat(home.resolve("jars")).isDirectory();
    assertThat(home.resolve("licenses/NOTICES.txt"))
        .content(StandardCharsets.ISO_8859_1)
        .contains("Apache Iceberg", "AWS SDK");
    String licences = Files.readString(home.resolve("licenses/THIRD-PARTY.txt"));
    assertThat(licences)
        .contains("org.postgresql:postgresql:", "io.debezium:debezium-connector-mariadb:")
        .doesNotContain("Unknown license", "mysql-connector-j:", "jetty", "jersey");
    try (Stream<Path> files = Files.list(home.resolve("lib"))) {
      List<String> jars =
          files
              .map(file -> file.getFileName().toString())
              .filter(
                  name ->
                      name.endsWith(".jar")
                          && !name.equals("icewake.jar")
                          && !name.endsWith("-" + VERSION + ".jar"))
              .toList();
      List<String> listed =
          Pattern.compile("\\([\\w.-]+:([\\w.-]+):([\\w.-]+) - ")
              .matcher(licences)
              .results()
              .map(match -> match.group(1) + "-" + match.group(2))
              .toList();
      assertThat(jars).allMatch(jar -> listed.stream().anyMatch(jar::startsWith), "is listed");
      assertThat(listed)
          .allMatch(name -> jars.stream().anyMatch(jar -> jar.startsWith(name)), "is in lib");
    }
    assertThat(Links.broken(home)).isEmpty();
    String complete =
        "source completion/icewake.bash; COMP_WORDS=(icewake veri); COMP_CWORD=1; COMP_LINE='icewake veri';"
            + " _complete_icewake; echo \"${COMPREPLY[@]}\"";
    Command shell =
        harness.start(new ProcessBuilder("bash", "-c", complete).directory(home.toFile()));
    assertThat(shell.assertExit(0).out()).isEqualTo("verify\n");
  }

  @Test
  void theHeapAndOtherOptionsReachTheJvmAndItsMessagesStayOffStandardOutput() {
    Map<String, String> options =
        Map.of("ICEWAKE_HEAP", "1GiB", "ICEWAKE_JAVA_OPTS", "-XX:+UseG1GC  -XX:+PrintFlagsFinal");

    Command command = launch(TestHarness.launcher(), options, "--version").assertExit(0);

    assertThat(command.out()).isEqualTo("icewake " + VERSION + "\n");
    assertThat(command.err())
        .containsPattern(" MaxHeapSize += 1073741824 ")
        .containsPattern(" UseG1GC += true ")
        .containsPattern(" ExitOnOutOfMemoryError += true ");
  }

  @Test
  void aBadHeapOrJavaIsRefusedWithTheFix() throws IOException {
    Path oldJava = harness.folder("java");
    Files.createDirectory(oldJava.resolve("bin"));
    Files.writeString(
        oldJava.resolve("bin/java"), "#!/bin/sh\necho 'java version \"1.8.0\"' >&2\n");
    Files.setPosixFilePermissions(
        oldJava.resolve("bin/java"), PosixFilePermissions.fromString("rwx------"));

    assertThat(refusal("JAVA_HOME", oldJava.toString())).contains("is Java 8", "JDK 17");
    assertThat(refusal("JAVA_HOME", oldJava + "/bin")).contains("has no bin/java");
    assertThat(refusal("ICEWAKE_HEAP", "512")).contains("such as 512m");
    assertThat(refusal("ICEWAKE_HEAP", "1m")).contains("at least 64m");
  }

  private String refusal(String variable, String value) {
    return launch(TestHarness.launcher(), Map.of(variable, value), "--version").assertExit(2).err();
  }

  private Command launch(Path launcher, Map<String, String> environment, String argument) {
    ProcessBuilder builder =
        new ProcessBuilder(launcher.toString(), argument)
            .directory(harness.folder("work").toFile());
    builder.environment().putAll(environment);
    return harness.start(builder);
  }

  private void mirrorAsAnOrdinaryUser(Path launcher, int java) throws IOException {
    Database source = harness.database();
    source.execute("create table café (id int primary key)", "insert into café values (1), (2)");
    Product product =
        harness
            .product(source)
            .launcher(launcher)
            .environment("JAVA_HOME", Tools.jdk(java).toString())
            .environment("LC_ALL", "C")
            .environment("ICEWAKE_HEAP", "128m");
    if (new UnixSystem().getUid() == 0) {
      product.launcher(asNobody(launcher, product.warehouse().getParent()));
    }

    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.café");
    source.execute("update café set id = 3 where id = 1");
    product.awaitMirrored(daemon, "public.café");

    assertThat(daemon.terminate().assertExit(0).output())
        .contains("public.café")
        .doesNotContain("WARNING", "[warning]", "SLF4J");
    assertThat(Files.getOwner(product.warehouse()).getName()).isNotEqualTo("root");
  }

  /** A script that runs the launcher as a user who can write only its own and the test's folder. */
  private Path asNobody(Path launcher, Path pipeline) throws IOException {
    Path script = pipeline.resolve("as-nobody");
    Files.writeString(
        script,
        "#!/bin/sh\nexec setpriv --reuid=nobody --regid=\"$(id -g nobody)\" --clear-groups '%s' \"$@\"\n"
            .formatted(launcher));
    String permit = "chmod 1777 .. && chmod a+rx as-nobody ../*/ && chown nobody .";
    harness
        .start(new ProcessBuilder("sh", "-c", permit).directory(pipeline.toFile()))
        .assertExit(0);
    return script;
  }

  /** A clone of what is committed. An export of the sources has no history, and is given one. */
  private Path freshClone() {
    String script =
        """
        set -e
        origin=$PWD
        if [ ! -e .git ]; then
          origin=$1
          git init -q --bare "$origin"
          git --git-dir="$origin" --work-tree=. add .
          git --git-dir="$origin" --work-tree=. -c user.name=test -c user.email= commit -qm Export
        fi
        git clone -q "$origin" "$0"
        """;
    Path clone = harness.folder("check out");
    ProcessBuilder builder =
        new ProcessBuilder(
            "sh", "-c", script, clone.toString(), harness.folder("origin").toString());
    harness.start(builder.directory(TestHarness.CHECKOUT.toFile())).assertExit(0);
    return clone;
  }
}
