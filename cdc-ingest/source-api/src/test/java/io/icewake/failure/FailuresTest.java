package io.icewake.failure;

import static io.icewake.failure.StandardErrorCode.CATALOG_ACCESS_DENIED;
import static io.icewake.failure.StandardErrorCode.CATALOG_UNAVAILABLE;
import static io.icewake.failure.StandardErrorCode.COMMIT_CONFLICT;
import static io.icewake.failure.StandardErrorCode.INTERNAL_ERROR;
import static io.icewake.failure.StandardErrorCode.SOURCE_UNAVAILABLE;
import static io.icewake.failure.StandardErrorCode.STORE_UNAVAILABLE;
import static java.util.function.UnaryOperator.identity;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.icewake.config.SettingsFile;
import io.icewake.failure.Failures.Kind;
import io.icewake.writer.TableStateException;
import io.icewake.writer.WriterErrorCode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletionException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.RESTException;
import org.junit.jupiter.api.Test;

class FailuresTest {
  private static final Problem DOWN = new Problem(SOURCE_UNAVAILABLE, "It is down.", "Start it.");

  @Test
  void aProblemComesOutOfItsExceptionAsItWentIn() {
    assertThat(Failures.problem(new SetupException(DOWN))).isEqualTo(DOWN);
    assertThat(Failures.problem(new OutageException(DOWN, new IOException("reset"))))
        .isEqualTo(DOWN);
  }

  @Test
  void aWrapperKeepsTheCodeAndTheFix() {
    Throwable wrapped = new CompletionException("The copy failed", new SetupException(DOWN));

    assertThat(Failures.problem(wrapped)).isEqualTo(DOWN.prefixed("The copy failed: "));
  }

  @Test
  void theWritersErrorsKeepTheirCodes() {
    Throwable failure =
        new TableStateException(WriterErrorCode.RESYNC_REQUIRED, "Gone.", "Resync.");

    assertThat(Failures.problem(failure))
        .isEqualTo(new Problem("RESYNC_REQUIRED", "Gone.", "Resync."));
  }

  @Test
  void eachErrorInTheSettingsIsAProblemOfItsOwn() {
    String text = "source: {url: 'postgresql://db/shop'}\nnmae: shop";
    Throwable failure =
        catchThrowable(() -> SettingsFile.parse(text, Path.of("/"), Map.of(), 1 << 30));

    assertThat(Failures.problems(failure, identity()))
        .extracting(Problem::code)
        .containsExactly("SETTING_MISSING", "SETTING_UNKNOWN");
    assertThat(Failures.problem(failure).message()).isEqualTo(failure.getMessage());
  }

  @Test
  void aLibrarysExceptionGetsItsCodeAndKindByItsClass() {
    IOException reset = new IOException("reset");

    assertClassified(new UncheckedIOException(reset), STORE_UNAVAILABLE, Kind.OUTAGE);
    assertClassified(new RESTException(reset, "GET failed"), CATALOG_UNAVAILABLE, Kind.OUTAGE);
    assertClassified(new CommitFailedException("stale"), COMMIT_CONFLICT, Kind.OUTAGE);
    assertClassified(new ForbiddenException("no"), CATALOG_ACCESS_DENIED, Kind.SETUP);
    assertClassified(new IllegalStateException("odd"), INTERNAL_ERROR, Kind.BUG);
  }

  @Test
  void aSecretIsMaskedInTheFixToo() {
    Throwable failure = new OutageException(DOWN.withFix("Check sesame."), null);

    assertThat(Failures.problem(failure, text -> text.replace("sesame", "***")))
        .isEqualTo(DOWN.withFix("Check ***."));
  }

  private static void assertClassified(Throwable failure, ErrorCode code, Kind kind) {
    assertThat(Failures.problem(failure))
        .isEqualTo(new Problem(code, Failures.describe(failure), ""));
    assertThat(Failures.kind(failure)).isEqualTo(kind);
  }
}
