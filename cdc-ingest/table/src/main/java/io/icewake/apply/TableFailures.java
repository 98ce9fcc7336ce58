package io.icewake.apply;

import io.icewake.catalog.CatalogSecrets;
import io.icewake.config.TargetSettings;
import io.icewake.failure.Failures;
import java.util.stream.Stream;

/** Describes a failure that concerns one table, where a damaged file can cause any exception. */
public final class TableFailures {
  private TableFailures() {}

  /** With no credentials, and no full stop. */
  public static String describe(RuntimeException failure, TargetSettings target) {
    String text = CatalogSecrets.describe(failure, target).replaceFirst("\\.$", "");
    if (Failures.kind(failure) != Failures.Kind.BUG) {
      return text;
    }
    String frame = Stream.of(failure.getStackTrace()).findFirst().map(at -> " at " + at).orElse("");
    return "Unexpected %s%s, from a damaged file or a bug in icewake: %s"
        .formatted(failure.getClass().getSimpleName(), frame, text);
  }
}
