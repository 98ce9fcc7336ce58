package io.icewake.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.Settings;
import io.icewake.rows.TableRules;
import io.icewake.source.TableName;
import io.icewake.state.FailureStreak;
import io.icewake.testing.SampleSettings;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

/** Of a suspended table whose next attempt needs a restart, which other tables' copies put off. */
class TableRetryTest {
  private static final Instant NOW = Instant.parse("2030-01-01T00:00:00Z");
  private static final long PAST_THE_LIMIT = 5L << 30;

  @Test
  void aHistoryGetsOneLastAttemptAtTheLimit() {
    TableRetry retry = suspended("history");
    assertThat(givesUp(retry, 0)).isFalse();

    assertThat(givesUp(retry, PAST_THE_LIMIT)).isFalse();
    assertThat(retry.isDue()).isTrue();
    assertThat(retry.isStalled()).isFalse();

    retry.failed(new IllegalStateException("still full"));
    assertThat(givesUp(retry, PAST_THE_LIMIT)).isTrue();
  }

  @Test
  void theRestartForThatAttemptEarnsNoOther() {
    assertThat(givesUp(suspended("history"), PAST_THE_LIMIT)).isTrue();
  }

  @Test
  void aMirrorLosesNothingByACopyAndSoGetsNone() {
    TableRetry retry = suspended("mirror");
    assertThat(givesUp(retry, 0)).isFalse();

    assertThat(givesUp(retry, PAST_THE_LIMIT)).isTrue();
  }

  private static boolean givesUp(TableRetry retry, long logBytes) {
    return retry.exceedsLimit(OptionalLong.of(logBytes), OptionalLong.empty(), true);
  }

  private static TableRetry suspended(String mode) {
    Settings settings = SampleSettings.of("", "tables: {s.t: {mode: " + mode + "}}");
    TableRetry retry =
        new TableRetry(
            new PipelineSession(
                settings, null, null, null, null, Clock.fixed(NOW, ZoneOffset.UTC), null),
            new TableRules(settings, new TableName("s", "t")),
            new FailureStreak(NOW.minusSeconds(60), 3, true, "full", 0L, null));
    retry.failed(new IllegalStateException("full"));
    return retry;
  }
}
