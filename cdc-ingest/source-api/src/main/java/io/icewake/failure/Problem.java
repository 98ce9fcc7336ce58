package io.icewake.failure;

import java.io.Serializable;

/**
 * An error or a warning, as it is thrown, stored and shown.
 *
 * <p>To log one, pass it as an argument: {@code LOG.warn("{} is suspended: {}", table, problem)}.
 * The line shows its message, and the JSON log has its code as a field.
 *
 * @param code the name of an {@link ErrorCode}; stored state may hold one of a later release
 * @param cause what is wrong
 * @param fix what to do about it; empty if there is nothing to do
 */
public record Problem(String code, String cause, String fix) implements Serializable {
  public Problem(ErrorCode code, String cause, String fix) {
    this(code.name(), cause, fix);
  }

  public boolean is(ErrorCode other) {
    return code.equals(other.name());
  }

  /** The same problem, with words before its cause that say where it arose. */
  public Problem prefixed(String context) {
    return new Problem(code, context + cause, fix);
  }

  public Problem withFix(String other) {
    return new Problem(code, cause, other);
  }

  /** The same problem, with a further step after its fix. */
  public Problem then(String step) {
    return withFix(fix.isEmpty() ? step : fix + " " + step);
  }

  /** The cause, followed by the fix. */
  public String message() {
    return fix.isEmpty() ? cause : cause + " " + fix;
  }

  @Override
  public String toString() {
    return message();
  }
}
