package io.icewake.mysql.binlog;

import static io.icewake.mysql.binlog.RecordedBinlog.read;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.source.RejectedValue;
import io.icewake.testing.MysqlServer.Flavour;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The values of {@code src/test/resources/recorded/types.sql}, in Iceberg's internal form. */
class RecordedValuesTest {
  @ParameterizedTest
  @EnumSource
  void numbersAreExactAtBothEndsOfTheirRanges(Flavour flavour) throws SQLException {
    assertThat(read(flavour, "types").inserted("numbers"))
        .containsExactly(
            List.of(
                -128,
                0,
                -32768,
                -8388608,
                0,
                Integer.MIN_VALUE,
                0L,
                Long.MIN_VALUE,
                BigDecimal.ZERO,
                new BigDecimal("-12345678901234.000001"),
                "-0.000000000000000000000000000001",
                -1.5f,
                -2.25e-300,
                "0000000001"),
            List.of(
                127,
                255,
                32767,
                8388607,
                16777215,
                Integer.MAX_VALUE,
                4294967295L,
                Long.MAX_VALUE,
                new BigDecimal("18446744073709551615"),
                new BigDecimal("99999999999999.999999"),
                "12345678901234567890123456789012345.500000000000000000000000000000",
                3.25e10f,
                Double.MAX_VALUE,
                "1111111110"),
            Collections.nCopies(14, null));
  }

  /** The session's time zone was +05:45. */
  @ParameterizedTest
  @EnumSource
  void datesAndTimesAreExactAndThoseOfNoCalendarAreNullOrRejected(Flavour flavour)
      throws SQLException {
    assertThat(read(flavour, "types").inserted("times"))
        .containsExactly(
            List.of(
                (int) LocalDate.of(2024, 2, 29).toEpochDay(),
                micros("1000-01-01T00:00:00Z"),
                micros("9999-12-31T23:59:59.999999Z"),
                micros("2024-02-29T00:00:00.125Z"),
                "838:59:59",
                "-00:00:00.01",
                "-838:59:58.999999",
                2155),
            Arrays.asList(
                null,
                null,
                new RejectedValue("2024-00-10 01:02:03.000004", "not a day of the calendar"),
                null,
                "00:00:00",
                "12:34:56.78",
                "00:00:00.000001",
                0));
  }

  @ParameterizedTest
  @EnumSource
  void stringsAreWhatAQueryWouldReturn(Flavour flavour) throws SQLException {
    assertThat(read(flavour, "types").inserted("strings"))
        .containsExactly(
            List.of(
                "naïve",
                "é".repeat(300),
                "日本語 😀",
                "ü😀",
                bytes("01020000"),
                bytes("00ff00"),
                bytes("deadbeef"),
                "large",
                "red,blue"),
            List.of("", "", "", "", bytes("00000000"), bytes(""), bytes(""), "", ""));
  }

  /** MySQL logs a binary form, and MariaDB the text. */
  @ParameterizedTest
  @EnumSource
  void jsonIsTheServersText(Flavour flavour) throws SQLException {
    assertThat(read(flavour, "types").inserted("documents"))
        .containsExactly(List.of(1, "{\"a\": [1, 2.5, null, true], \"b\": {\"c\": \"é\"}}"));
  }

  private static long micros(String text) {
    Instant instant = Instant.parse(text);
    return instant.getEpochSecond() * 1_000_000 + instant.getNano() / 1000;
  }

  private static ByteBuffer bytes(String hex) {
    return ByteBuffer.wrap(HexFormat.of().parseHex(hex));
  }
}
