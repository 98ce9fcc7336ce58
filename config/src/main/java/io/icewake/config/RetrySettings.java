package io.icewake.config;

import java.time.Duration;

/** The {@code retry} section: how long an outside service may be down before icewake exits. */
public record RetrySettings(Duration giveUpAfter) {}
