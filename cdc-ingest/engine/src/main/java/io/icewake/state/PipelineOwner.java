package io.icewake.state;

import com.fasterxml.jackson.annotation.JsonInclude;
import io.icewake.failure.Problem;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The process that runs a pipeline.
 *
 * @param started with {@code pid}, tells the process from a later one with the same number
 * @param trouble why it is reconnecting, during which it holds no lock at the source
 * @param problem the code, cause and fix behind {@code trouble}; optional
 */
public record PipelineOwner(
    String id,
    String host,
    long pid,
    Instant started,
    Instant renewed,
    @Nullable String trouble,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Problem problem) {

  /** How long an owner counts as live after it last renewed. */
  public static final Duration LEASE = Duration.ofSeconds(60);

  private static final Duration START_TOLERANCE = Duration.ofSeconds(2);

  /** What can be seen of a process from another one. */
  public enum Liveness {
    ALIVE,
    DEAD,
    UNKNOWN
  }

  public PipelineOwner(
      String id,
      String host,
      long pid,
      Instant started,
      Instant renewed,
      @Nullable Problem outage) {
    this(id, host, pid, started, renewed, outage == null ? null : outage.message(), outage);
  }

  /** This process, under a new id. */
  public static PipelineOwner thisProcess(Clock clock) {
    ProcessHandle self = ProcessHandle.current();
    Instant now = clock.instant();
    Instant started = self.info().startInstant().orElse(now);
    return new PipelineOwner(
        UUID.randomUUID().toString(), hostName(), self.pid(), started, now, null);
  }

  public PipelineOwner renew(Instant now, @Nullable Problem outage) {
    return new PipelineOwner(id, host, pid, started, now, outage);
  }

  /** Whether this owner may still be running, as far as the lease and its machine can tell. */
  public boolean mayBeLive(PipelineOwner observer, Instant now) {
    return renewed.plus(LEASE).isAfter(now) && livenessFrom(observer) != Liveness.DEAD;
  }

  /** Looks for the process, which only an observer on the same machine can do. */
  public Liveness livenessFrom(PipelineOwner observer) {
    if (host.isEmpty() || !host.equals(observer.host)) {
      return Liveness.UNKNOWN;
    }
    Optional<ProcessHandle.Info> process = ProcessHandle.of(pid).map(ProcessHandle::info);
    Instant start = process.flatMap(ProcessHandle.Info::startInstant).orElse(started);
    if (process.isEmpty()
        || Duration.between(start, started).abs().compareTo(START_TOLERANCE) > 0) {
      return Liveness.DEAD;
    }
    // A process that is dead but not yet reaped has no command, and nor has another user's.
    return process.get().command().isPresent() ? Liveness.ALIVE : Liveness.UNKNOWN;
  }

  /** This machine's name, or nothing if it has none. */
  public static String hostName() {
    try {
      // Asking the resolver can take many seconds on a badly set up machine.
      Path linux = Path.of("/proc/sys/kernel/hostname");
      return Files.exists(linux)
          ? Files.readAllLines(linux).get(0)
          : InetAddress.getLocalHost().getHostName();
    } catch (IOException e) {
      return "";
    }
  }
}
