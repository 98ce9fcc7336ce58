package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.icewake.it.rig.Command;
import io.icewake.it.rig.Product;
import io.icewake.it.rig.Rig;
import io.icewake.testing.Database;
import io.icewake.testing.Tools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LauncherIT {
  private static final String VERSION = System.getProperty("icewake.version");

  @RegisterExtension final Rig rig = new Rig();

  @Test
  @Timeout(value = 15, unit = TimeUnit.MINUTES)
  void aCheckoutBuildsOnceForTwoCallersAndAgainOnlyAfterAChange() throws IOException {
    Path checkout = copyOfTheSources();
    Path elsewhere = rig.folder("else where");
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
    launch(link, Map.of(), "--version").assertExit(0);
    assertThat(Files.getLastModifiedTime(jar)).isEqualTo(built);

    Files.writeString(checkout.resolve("config/src/main/java/Broken.java"), "class Broken {");
    Command broken = launch(link, Map.of(), "--version").assertExit(2);
    assertThat(broken.out()).isEmpty();
    assertThat(broken.err()).contains("Broken.java", "the build failed");
  }

  @ParameterizedTest(name = "JDK {0}")
  @ValueSource(ints = {17, 25})
  void theUnpackedTarballMirrorsATableWithNoWarningInAnyLocale(int java) {
    assumeFalse(Boolean.getBoolean("quick"), "-Dquick makes no tarball");
    Path folder = rig.folder("un packed");
    Path tarball = Rig.CHECKOUT.resolve("cdc-ingest/target/icewake-" + VERSION + ".tar.gz");
    rig.start(new ProcessBuilder("tar", "-xzf", tarball.toString(), "-C", folder.toString()))
        .assertExit(0);
    Database source = rig.database();
    source.execute("create table café (id int primary key)", "insert into café values (1), (2)");
    Product product =
        rig.product(source)
            .launcher(folder.resolve("icewake-" + VERSION + "/bin/icewake"))
            .environment("JAVA_HOME", Tools.jdk(java).toString())
            .environment("LC_ALL", "C")
            .environment("ICEWAKE_HEAP", "128m");

    Command daemon = product.start();
    product.awaitMirrored(daemon, "public.café");
    source.execute("update café set id = 3 where id = 1");
    product.awaitMirrored(daemon, "public.café");

    assertThat(daemon.terminate().assertExit(0).output())
        .contains("public.café")
        .doesNotContain("WARNING", "[warning]", "SLF4J");
  }

  @Test
  void theHeapAndOtherOptionsReachTheJvmAndItsMessagesStayOffStandardOutput() {
    Map<String, String> options =
        Map.of("ICEWAKE_HEAP", "1GiB", "ICEWAKE_JAVA_OPTS", "-XX:+UseG1GC  -XX:+PrintFlagsFinal");

    Command command = launch(Rig.launcher(), options, "--version").assertExit(0);

    assertThat(command.out()).isEqualTo("icewake " + VERSION + "\n");
    assertThat(command.err())
        .containsPattern(" MaxHeapSize += 1073741824 ")
        .containsPattern(" UseG1GC += true ")
        .containsPattern(" ExitOnOutOfMemoryError += true ");
  }

  @Test
  void aBadHeapOrJavaIsRefusedWithTheFix() throws IOException {
    Path oldJava = rig.folder("java");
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
    return launch(Rig.launcher(), Map.of(variable, value), "--version").assertExit(2).err();
  }

  private Command launch(Path launcher, Map<String, String> environment, String argument) {
    ProcessBuilder builder =
        new ProcessBuilder(launcher.toString(), argument).directory(rig.folder("work").toFile());
    builder.environment().putAll(environment);
    return rig.start(builder);
  }

  private Path copyOfTheSources() {
    Path copy = rig.folder("check out");
    List<String> command =
        new ArrayList<>(
            List.of("sh", "-c", "tar -cf - \"$@\" | tar -xf - -C \"$0\"", copy.toString()));
    command.addAll(List.of("pom.xml", "LICENSE", ".mvn", "bin", "it/pom.xml"));
    for (String module : List.of("config", "delete-index", "iceberg-writer", "cdc-ingest")) {
      command.addAll(List.of(module + "/pom.xml", module + "/src/main"));
    }
    rig.start(new ProcessBuilder(command).directory(Rig.CHECKOUT.toFile())).assertExit(0);
    return copy;
  }
}
