package io.icewake.writer.commit;

import static io.icewake.writer.WriterErrorCode.TABLE_ENCRYPTED;

import io.icewake.writer.TableStateException;
import java.util.Map;
import org.apache.iceberg.TableProperties;

/** Keeps plain files out of tables that ask for Iceberg's table encryption. */
public final class EncryptionGuard {
  /** The table property that names the master key. */
  public static final String KEY_ID = TableProperties.ENCRYPTION_TABLE_KEY;

  private EncryptionGuard() {}

  /**
   * Checks the properties that a table has or would get.
   *
   * @throws TableStateException if they name a key
   */
  public static void requireNone(Object table, Map<String, String> properties) {
    if (properties.containsKey(KEY_ID)) {
      throw refusal(table);
    }
  }

  /** Whether Iceberg refused to create a table because its format version has no encryption. */
  public static boolean isCauseOf(RuntimeException failure) {
    return String.valueOf(failure.getMessage()).contains(KEY_ID);
  }

  /** Says that a table cannot be written, and what to do. */
  public static TableStateException refusal(Object table) {
    return new TableStateException(
        TABLE_ENCRYPTED,
        "The table %s asks for encryption with %s, and icewake writes only plain files."
            .formatted(table, KEY_ID),
        "Remove that property from the table, its `properties` or the catalog's defaults, and have the store encrypt instead; or exclude the table.");
  }
}
