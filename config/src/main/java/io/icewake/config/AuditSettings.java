package io.icewake.config;

import java.time.Duration;
import java.util.Optional;

/**
 * The {@code audit} section.
 *
 * @param every how often each table is compared with its source; empty if never
 * @param duty the most of one connection's time that this takes, above 0 and up to 1
 */
public record AuditSettings(Optional<Duration> every, double duty) {}
