package io.icewake.index;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.List;
import org.junit.jupiter.api.Test;

class KeyBuilderTest {
  private final KeyBuilder builder = new KeyBuilder(KeyKind.HASHED);

  @Test
  void anIntegerKeyIsItsValue() {
    KeyBuilder exact = new KeyBuilder(KeyKind.INTEGER);
    assertThat(key(exact.addLong(-7))).containsExactly(0L, -7L);
    assertThatIllegalStateException().isThrownBy(exact::addNull);
    assertThatIllegalStateException().isThrownBy(exact.addLong(1).addLong(2)::finish);
  }

  @Test
  void valuesThatLookAlikeHaveDifferentKeys() {
    assertThat(
            List.of(
                key(builder.addString("ab").addString("c")),
                key(builder.addString("a").addString("bc")),
                key(builder.addString("abc").addString("")),
                key(builder.addString("abc").addNull()),
                key(builder.addNull().addString("abc")),
                key(builder.addString("")),
                key(builder.addBytes(new byte[0])),
                key(builder.addBytes(new byte[1])),
                key(builder.addSize(0)),
                key(builder.addNull()),
                key(builder.addLong(0)),
                key(builder.addDouble(0.0)),
                key(builder.addDouble(-0.0)),
                key(builder.addDecimal(new BigDecimal("1.0"))),
                key(builder.addDecimal(new BigDecimal("10"))),
                key(builder.addSize(1).addLong(1).addSize(0)),
                key(builder.addSize(0).addSize(1).addLong(1))))
        .doesNotHaveDuplicates();
  }

  @Test
  void aKeyDoesNotDependOnItsBuilderOrOnHowItsValuesAreHeld() {
    List<Long> expected =
        key(new KeyBuilder(KeyKind.HASHED).addString("é").addBytes(new byte[] {2, 3}));
    ByteBuffer slice = ByteBuffer.wrap(new byte[] {0, 1, 2, 3, 4}).slice(1, 3).position(1);
    for (ByteBuffer bytes : List.of(slice, slice.asReadOnlyBuffer())) {
      assertThat(key(builder.addString(new StringBuilder("é")).addBytes(bytes)))
          .isEqualTo(expected);
      assertThat(bytes.position()).isEqualTo(1);
    }
    assertThat(key(builder.addDouble(Double.longBitsToDouble(-1))))
        .isEqualTo(key(builder.addDouble(Float.NaN)));
  }

  private static List<Long> key(KeyBuilder filled) {
    filled.finish();
    return List.of(filled.high(), filled.low());
  }
}
