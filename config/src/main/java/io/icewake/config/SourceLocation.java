package io.icewake.config;

/** Where the changes come from. Its {@code toString} is for people, and holds no secret. */
public sealed interface SourceLocation permits SourceUrl, PluginFolder {}
