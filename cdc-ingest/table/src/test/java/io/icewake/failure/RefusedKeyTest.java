package io.icewake.failure;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.services.s3.model.S3Exception;

class RefusedKeyTest {
  @Test
  void aKeyThatTheStoreRefusesNeedsAPerson() {
    assertThat(kind("The AWS Access Key Id you provided does not exist in our records."))
        .isEqualTo(Failures.Kind.SETUP);
    assertThat(
            kind("The request signature we calculated does not match the signature you provided."))
        .isEqualTo(Failures.Kind.SETUP);
  }

  @Test
  void aDeniedFolderIsRetriedSoThatOnlyItsTableIsSuspended() {
    assertThat(kind("Access Denied")).isEqualTo(Failures.Kind.OUTAGE);
  }

  private static Failures.Kind kind(String message) {
    return Failures.kind(
        new IOException(S3Exception.builder().statusCode(403).message(message).build()));
  }
}
