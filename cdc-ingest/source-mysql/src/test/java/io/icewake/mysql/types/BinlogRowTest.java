package io.icewake.mysql.types;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.shyiko.mysql.binlog.event.deserialization.AbstractRowsEventDataDeserializer;
import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.connection.WireFormat;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BinlogRowTest {
  /** INT, VARCHAR(20), VARBINARY(20). */
  private static final String COLUMNS = "03" + "030f0f" + "04" + "5000" + "1400";

  private static final List<MysqlType> TYPES =
      List.of(
          new MysqlType(TypeKind.INTEGER, 4, 0, false, "", List.of()),
          new MysqlType(TypeKind.VARCHAR, 20, 0, false, "utf8mb4", List.of()),
          new MysqlType(TypeKind.VARBINARY, 20, 0, false, "", List.of()));

  /** (-2, 'ab', x'63'). */
  private static final String FULL = "f8" + "feffffff" + "026162" + "0163";

  /** (7, NULL, x''). */
  private static final String WITH_NULL = "fa" + "07000000" + "00";

  @ParameterizedTest
  @CsvSource({"''," + FULL + ",false", FULL + "," + WITH_NULL + ",true", WITH_NULL + ",'',true"})
  void aRowComesBackFromItsBytesAsItWas(String before, String after, boolean mayCascade)
      throws IOException {
    BinlogRow row = row(before, after, mayCascade);
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    row.write(new DataOutputStream(bytes));
    DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes.toByteArray()));

    BinlogRow back = (BinlogRow) row.schema().read("t", 5, in);

    assertThat(in.available()).isZero();
    assertThat(back)
        .extracting(
            BinlogRow::tableId, BinlogRow::timeMicros, BinlogRow::mayCascade, BinlogRow::sizeBytes)
        .containsExactly("t", 5L, mayCascade, row.sizeBytes());
    assertThat(back.schema()).isSameAs(row.schema());
    assertThat(HexFormat.of().formatHex(back.bytes(), back.start(), back.split()))
        .isEqualTo(before);
    assertThat(HexFormat.of().formatHex(back.bytes(), back.split(), back.end())).isEqualTo(after);
  }

  @Test
  void tableMapsThatSayTheSameAreEqual() {
    assertThat(map(COLUMNS)).isEqualTo(map(COLUMNS)).isNotEqualTo(map(COLUMNS.replace("50", "54")));
    assertThat(map(COLUMNS).matches(TYPES)).isTrue();
  }

  @Test
  void columnsAreReadInAnyOrder() {
    BinlogRow row = row(FULL, WITH_NULL, false);
    RowImageReader reader = reader(1, 0);

    Object[] before = reader.before(row);

    assertThat(before).containsExactly("ab", -2);
    assertThat(reader.after(row, before)).containsExactly(null, 7);
  }

  @Test
  void anUpdateSharesItsUnchangedValuesButNoBuffer() {
    BinlogRow row = row(FULL, FULL.replace("feffffff", "01000000"), false);
    RowImageReader reader = reader(0, 1, 2);

    Object[] before = reader.before(row);
    Object[] after = reader.after(row, before);

    assertThat(after).containsExactly(1, "ab", ByteBuffer.wrap("c".getBytes(UTF_8)));
    assertThat(after[1]).isSameAs(before[1]);
    assertThat(after[2]).isNotSameAs(before[2]);
  }

  @Test
  void aDecimalOfAnyPrecisionAndScaleIsReadAsTheBinlogLibraryReadsIt() {
    Random random = new Random(1);
    for (int precision = 1; precision <= 20; precision++) {
      for (int scale = 0; scale <= precision; scale++) {
        BigInteger limit = BigInteger.TEN.pow(precision);
        for (BigInteger digits :
            List.of(
                BigInteger.ONE,
                limit.subtract(BigInteger.ONE),
                new BigInteger(80, random).mod(limit))) {
          for (BigInteger signed : List.of(digits, digits.negate())) {
            BigDecimal value = new BigDecimal(signed, scale);
            byte[] bytes = encode(value, precision);

            assertThat(BinlogValues.decimal(bytes, 0, bytes.length, precision, scale))
                .isEqualByComparingTo(value)
                .isEqualByComparingTo(
                    AbstractRowsEventDataDeserializer.asBigDecimal(precision, scale, bytes));
          }
        }
      }
    }
  }

  private static byte[] encode(BigDecimal value, int precision) {
    String digits = String.format(Locale.ROOT, "%0" + precision + "d", value.unscaledValue().abs());
    int whole = precision - value.scale();
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    for (int at = 0, size; at < precision; at += size) {
      size = at == 0 && whole % 9 != 0 ? whole % 9 : Math.min(9, precision - at);
      int group = Integer.parseInt(digits.substring(at, at + size));
      for (int shift = BinlogColumn.decimalBytes(size) - 1; shift >= 0; shift--) {
        out.write((value.signum() < 0 ? ~group : group) >> (8 * shift));
      }
    }
    byte[] bytes = out.toByteArray();
    bytes[0] ^= (byte) 0x80;
    return bytes;
  }

  /** Among other rows' bytes, as in a rows event. */
  private static BinlogRow row(String before, String after, boolean mayCascade) {
    TableMap map = map(COLUMNS);
    byte[] bytes = HexFormat.of().parseHex(FULL + before + after + FULL);
    int start = map.end(bytes, 0);
    int split = before.isEmpty() ? start : map.end(bytes, start);
    int end = after.isEmpty() ? split : map.end(bytes, split);
    return new BinlogRow("t", 5, map, bytes, start, split, end, mayCascade);
  }

  private static TableMap map(String hex) {
    return TableMap.parse(WireFormat.wrap(HexFormat.of().parseHex(hex))).orElseThrow();
  }

  private static RowImageReader reader(int... ordinals) {
    SharedConnection unused =
        new SharedConnection(
            () -> {
              throw new AssertionError("UTF-8 needs no server");
            },
            (doing, e) -> new IllegalStateException(e));
    List<MysqlType> types = IntStream.of(ordinals).mapToObj(TYPES::get).toList();
    return new RowImageReader(
        ordinals, MysqlConverter.of(types, List.of(), new MysqlCharsets(unused)));
  }
}
