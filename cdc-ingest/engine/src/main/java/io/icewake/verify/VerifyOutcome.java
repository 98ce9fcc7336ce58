package io.icewake.verify;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.Locale;

/** What a comparison came to, from best to worst. */
public enum VerifyOutcome {
  /** There is nothing to compare, as for a table that is left out. */
  SKIPPED,
  EQUAL,
  /** Source and mirror could not be brought to one position. */
  NOT_COMPARED,
  DIFFERENT;

  /** The outcome in the words of reports. */
  @JsonValue
  public String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }
}
