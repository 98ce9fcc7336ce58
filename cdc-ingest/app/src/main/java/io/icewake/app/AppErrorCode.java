package io.icewake.app;

import io.icewake.failure.ErrorCode;
import io.icewake.failure.SetupException;

/** The errors of the commands. docs/errors.md gives the cause and the fix of each. */
public enum AppErrorCode implements ErrorCode {
  INVALID_ARGUMENT,
  NO_SUCH_TABLE,
  NOT_CONFIRMED,
  OUTPUT_FAILED,
  REQUEST_FAILED,
  HTTP_PORT_UNUSABLE,
  CONSUMER_BROKEN,
  RANGE_HAS_HIDDEN_VALUES,
  JVM_UNSUPPORTED,
  SHUTDOWN_TIMEOUT;

  /** The error for a command line that cannot be used. */
  public static SetupException invalidArgument(String cause, String fix) {
    return new SetupException(INVALID_ARGUMENT, cause, fix);
  }
}
