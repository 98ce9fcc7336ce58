package io.icewake.config;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** The {@code commit} section. The buffer is for all tables together. */
public record CommitSettings(Duration interval, long bufferBytes) {
  private static final Duration MIN_SCHEMA_POLL = Duration.ofSeconds(2);
  private static final Duration MAX_SCHEMA_POLL = Duration.ofSeconds(10);

  /** How often the source's catalog is polled, and the state is stored while nothing changes. */
  public Duration schemaPollInterval() {
    return Collections.max(
        List.of(MIN_SCHEMA_POLL, Collections.min(List.of(interval, MAX_SCHEMA_POLL))));
  }
}
