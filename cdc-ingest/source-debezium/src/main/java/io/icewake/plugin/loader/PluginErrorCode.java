package io.icewake.plugin.loader;

import io.icewake.failure.ErrorCode;

/** The errors of a plug-in source. docs/errors.md gives the cause and the fix of each. */
public enum PluginErrorCode implements ErrorCode {
  CONNECTOR_SNAPSHOT_FAILED,
  MONGODB_FIELD_EXPOSED,
  MONGODB_POST_IMAGES_MISSING,
  MONGODB_SHARDED,
  VERIFY_UNSUPPORTED
}
