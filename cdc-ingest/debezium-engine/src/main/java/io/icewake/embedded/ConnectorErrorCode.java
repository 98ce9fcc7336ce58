package io.icewake.embedded;

import io.icewake.failure.ErrorCode;

/** The errors of a connector in the engine. docs/errors.md gives the cause and the fix of each. */
public enum ConnectorErrorCode implements ErrorCode {
  PLUGIN_UNUSABLE,
  CONNECTOR_SETTING_REFUSED,
  CONNECTOR_FAILED,
  CONNECTOR_CONVERSION_FAILED
}
