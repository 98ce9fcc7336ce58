package io.icewake.config;

/** The {@code index} section. The memory is for the index and synopses of all tables together. */
public record IndexSettings(DeleteMode deletes, long memoryBytes) {}
