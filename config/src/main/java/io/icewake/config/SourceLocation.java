package io.icewake.config;

import java.util.Optional;

/** Where the changes come from. Its {@code toString} is for people, and holds no secret. */
public sealed interface SourceLocation permits SourceUrl, PluginFolder {
  /** Empty for a plug-in that finds its database through {@code source.debezium} alone. */
  Optional<DatabaseUrl> databaseUrl();
}
