package io.icewake.rows;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.config.Secret;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.iceberg.types.Type;

/** HMAC-SHA256 of a value, in hexadecimal. For use by one thread. */
final class KeyedHash {
  private static final String ALGORITHM = "HmacSHA256";

  private final Mac mac;

  KeyedHash(Secret secret) {
    try {
      mac = Mac.getInstance(ALGORITHM);
      mac.init(new SecretKeySpec(secret.reveal().getBytes(UTF_8), ALGORITHM));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Hashes binary values as they are, and all others by their {@link ValueText}. */
  String of(Object value, Type type) {
    if (value instanceof ByteBuffer bytes) {
      mac.update(bytes.duplicate());
    } else {
      mac.update(ValueText.of(value, type).getBytes(UTF_8));
    }
    return HexFormat.of().formatHex(mac.doFinal());
  }
}
