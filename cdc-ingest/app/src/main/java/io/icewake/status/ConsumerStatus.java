package io.icewake.status;

import static io.icewake.app.AppErrorCode.CONSUMER_BROKEN;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.annotation.JsonInclude;
import io.icewake.writer.feed.ConsumerLag;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * Where one consumer of the change feed stands.
 *
 * @param state starting, current, behind, expired, rolled back or lost
 * @param snapshotId the last that it has finished
 * @param lagSeconds the age of the oldest commit that it has not read; null if it is lost
 * @param problem why it cannot go on commit by commit, with the fix
 */
public record ConsumerStatus(
    String table,
    String name,
    String state,
    @JsonFormat(shape = JsonFormat.Shape.STRING) @Nullable Long snapshotId,
    long unreadCommits,
    @Nullable Double lagSeconds,
    @Nullable String problem,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable String code) {

  public static ConsumerStatus of(String table, ConsumerLag lag, Instant now) {
    String state =
        switch (lag.state()) {
          case STARTING -> "starting";
          case READING -> lag.commits() == 0 ? "current" : "behind";
          case EXPIRED -> "expired";
          case ROLLED_BACK -> "rolled back";
          case LOST -> "lost";
        };
    String subject = "The consumer %s of %s ".formatted(lag.name(), table);
    String drop = "`icewake consumers %s --drop %s`".formatted(table, lag.name());
    String net = " Run it once with `--net`, or drop it with " + drop + ".";
    String problem =
        switch (lag.state()) {
          case STARTING, READING -> null;
          case EXPIRED -> subject + "has not read commits that have expired." + net;
          case ROLLED_BACK -> subject + "has read commits that were rolled back." + net;
          case LOST -> subject + "has lost its tag. Run " + drop + ", and start it anew.";
        };
    Instant since = lag.since() == null ? now : lag.since();
    Double seconds =
        lag.state() == ConsumerLag.State.LOST
            ? null
            : Double.valueOf(Math.max(0, Duration.between(since, now).toMillis() / 1e3));
    String code = problem == null ? null : CONSUMER_BROKEN.name();
    return new ConsumerStatus(
        table, lag.name(), state, lag.snapshotId(), lag.commits(), seconds, problem, code);
  }
}
