package io.icewake.testing;

import com.sun.security.auth.module.UnixSystem;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Objects;
import org.opentest4j.TestAbortedException;

/** Finds the programs that bin/test installs. */
public final class Tools {
  private Tools() {}

  /** Where bin/test puts the tool of this name. It may not be there. */
  public static Path folder(String name) {
    long user = new UnixSystem().getUid();
    Path tools =
        Path.of(
            Objects.requireNonNullElse(
                System.getenv("ICEWAKE_TOOLS"), "/var/tmp/icewake-tools-" + user));
    try {
      if (Files.exists(tools, LinkOption.NOFOLLOW_LINKS)
          && (int) Files.getAttribute(tools, "unix:uid", LinkOption.NOFOLLOW_LINKS) != user) {
        throw new IllegalStateException(
            tools + " belongs to another user. Set ICEWAKE_TOOLS to a folder of your own.");
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return tools.resolve(name);
  }

  /** The home of a JDK of this version. */
  public static Path jdk(int version) {
    Path home = folder("jdk-" + version);
    if (!Files.isExecutable(home.resolve("bin/java"))) {
      throw missing("JDK " + version);
    }
    return home;
  }

  /** What to throw when a tool is missing: it fails the test on CI, and skips it elsewhere. */
  public static RuntimeException missing(String what) {
    String reason = what + " is not installed. bin/test installs it where it can.";
    return Boolean.parseBoolean(System.getenv("CI"))
        ? new IllegalStateException(reason)
        : new TestAbortedException(reason);
  }
}
