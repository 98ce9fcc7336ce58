package io.icewake.config;

import java.time.Duration;

/** The {@code commit} section. The buffer is for all tables together. */
public record CommitSettings(Duration interval, long bufferBytes) {}
