package io.icewake.embedded;

import io.icewake.failure.SetupException;

/** The connector failed, and not for an outage. */
public final class ConnectorSetupException extends SetupException {
  private static final long serialVersionUID = 1L;

  ConnectorSetupException(ConnectorErrorCode code, String cause, String fix) {
    super(code, cause, fix);
  }
}
