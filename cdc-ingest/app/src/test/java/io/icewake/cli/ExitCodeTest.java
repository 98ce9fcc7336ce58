package io.icewake.cli;

import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;
import static io.icewake.failure.StandardErrorCode.TABLE_BUSY;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.failure.OutageException;
import io.icewake.failure.Problem;
import io.icewake.failure.SetupException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import org.junit.jupiter.api.Test;

class ExitCodeTest {
  private static final String NAME = "public.a\nb";

  @Test
  void aLineBreakInANameDoesNotBreakTheLine() {
    assertThat(lines(new SetupException(TABLE_BUSY, NAME + " is suspended.", "")))
        .containsExactly("public.a\\x0ab is suspended.");
    assertThat(lines(new OutageException(SOURCE_UNAVAILABLE, "Cannot read " + NAME, "")))
        .containsExactly("Cannot read public.a\\x0ab");
  }

  @Test
  void eachOfSeveralFaultsHasItsOwnLine() {
    assertThat(
            lines(
                SetupException.of(
                    List.of(
                        new Problem(TABLE_BUSY, NAME, ""),
                        new Problem(TABLE_BUSY, "public.c", "")))))
        .containsExactly("public.a\\x0ab", "public.c");
  }

  @Test
  void aClassThatAStoreMissesOnlyOnceItIsInUseIsNotCalledABug() {
    Throwable missing =
        new NoClassDefFoundError("com/example/Client").initCause(new ClassNotFoundException());

    assertThat(lines(missing))
        .singleElement()
        .asString()
        .contains("com.example.Client is missing", "put its jar");
  }

  @Test
  void onlyABugShowsItsStack() {
    assertThat(lines(new IllegalStateException("odd")))
        .anyMatch(line -> line.startsWith("\tat io.icewake."));
  }

  private static List<String> lines(Throwable failure) {
    StringWriter text = new StringWriter();
    ExitCode.report(failure, new PrintWriter(text));
    return text.toString().lines().toList();
  }
}
