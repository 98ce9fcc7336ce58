package io.icewake.check;

import io.icewake.failure.ErrorCode;

/** What {@code check} and {@code verify} find. docs/errors.md gives each cause and fix. */
public enum CheckErrorCode implements ErrorCode {
  TABLE_SETTING_UNMATCHED,
  TARGET_NAME_CONFLICT,
  INDEX_MEMORY_LOW,
  METADATA_LARGE,
  STORE_LOW_ON_SPACE,
  VERIFY_INCONCLUSIVE
}
