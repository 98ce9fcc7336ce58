package io.icewake.mysql.types;

import static io.icewake.mysql.connection.MysqlErrorCode.BINLOG_DAMAGED;

import com.fasterxml.jackson.core.io.NumberOutput;
import com.github.shyiko.mysql.binlog.event.deserialization.json.JsonBinary;
import com.github.shyiko.mysql.binlog.event.deserialization.json.JsonFormatter;
import io.icewake.writer.TableStateException;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.MathContext;
import java.time.LocalDate;
import java.util.Base64;
import java.util.HexFormat;

/** Prints MySQL's binary JSON letter for letter as the server does, and so as a copy reads it. */
final class BinaryJsonPrinter implements JsonFormatter {
  /** Further from the point than this, a double gets an exponent. */
  private static final int PLAIN_DIGITS = 15;

  private static final String ESCAPED = "\"\\\b\f\n\r\t";
  private static final String ESCAPES = "\"\\bfnrt";

  private final StringBuilder text = new StringBuilder();

  private BinaryJsonPrinter() {}

  static String of(byte[] binary) {
    if (binary.length == 0) {
      return "null";
    }
    BinaryJsonPrinter printer = new BinaryJsonPrinter();
    try {
      printer.new Parser(binary).parse(printer);
    } catch (IOException e) {
      // Its message may quote the value.
      throw new TableStateException(
          BINLOG_DAMAGED, "The binary log has a JSON value that cannot be read.", "");
    }
    return printer.text.toString();
  }

  @Override
  public void beginObject(int size) {
    text.append('{');
  }

  @Override
  public void beginArray(int size) {
    text.append('[');
  }

  @Override
  public void endObject() {
    text.append('}');
  }

  @Override
  public void endArray() {
    text.append(']');
  }

  @Override
  public void nextEntry() {
    text.append(", ");
  }

  @Override
  public void name(String name) {
    value(name);
    text.append(": ");
  }

  @Override
  public void value(String value) {
    text.append('"');
    for (int i = 0; i < value.length(); i++) {
      char letter = value.charAt(i);
      if (letter >= ' ' && letter != '"' && letter != '\\') {
        text.append(letter);
      } else if (ESCAPED.indexOf(letter) >= 0) {
        text.append('\\').append(ESCAPES.charAt(ESCAPED.indexOf(letter)));
      } else {
        text.append("\\u").append(HexFormat.of().toHexDigits(letter));
      }
    }
    text.append('"');
  }

  @Override
  public void value(int value) {
    text.append(value);
  }

  @Override
  public void value(long value) {
    text.append(value);
  }

  @Override
  public void value(double value) {
    if (value == 0) {
      text.append(value);
      return;
    }
    BigDecimal size = shortest(Math.abs(value));
    String digits = size.unscaledValue().toString();
    int point = digits.length() - size.scale();
    text.append(value < 0 ? "-" : "");
    if (point > -PLAIN_DIGITS && (point <= PLAIN_DIGITS || size.scale() > 0)) {
      text.append(size.toPlainString()).append(size.scale() > 0 ? "" : ".0");
    } else {
      text.append(digits.charAt(0)).append(digits.length() > 1 ? "." : "");
      text.append(digits, 1, digits.length()).append('e').append(point - 1);
    }
  }

  @Override
  public void value(BigInteger value) {
    text.append(value);
  }

  @Override
  public void value(BigDecimal value) {
    text.append(value.toPlainString());
  }

  @Override
  public void value(boolean value) {
    text.append(value);
  }

  @Override
  public void valueNull() {
    text.append("null");
  }

  @Override
  public void valueYear(int year) {
    text.append(year);
  }

  @Override
  public void valueDate(int year, int month, int day) {
    value(MysqlConverter.date(year, month, day));
  }

  @Override
  public void valueDatetime(
      int year, int month, int day, int hour, int minute, int second, int micros) {
    long time = MysqlConverter.micros(hour, minute, second, micros);
    value(MysqlConverter.date(year, month, day) + " " + MysqlConverter.time(time, 6));
  }

  @Override
  public void valueTime(int hour, int minute, int second, int micros) {
    value(MysqlConverter.time(MysqlConverter.micros(hour, minute, second, micros), 6));
  }

  @Override
  public void valueTimestamp(long seconds, int micros) {
    LocalDate day = LocalDate.ofEpochDay(seconds / 86_400);
    value(
        day + " " + MysqlConverter.time(MysqlConverter.micros(0, 0, seconds % 86_400, micros), 6));
  }

  @Override
  public void valueOpaque(
      com.github.shyiko.mysql.binlog.event.deserialization.ColumnType type, byte[] value) {
    String encoded = Base64.getMimeEncoder(76, new byte[] {'\n'}).encodeToString(value);
    value("base64:type" + type.getCode() + ":" + encoded);
  }

  /** The JDK's own digits are the fewest only from version 19, and never fewer than two. */
  private static BigDecimal shortest(double value) {
    BigDecimal digits = new BigDecimal(NumberOutput.toString(value, true));
    BigDecimal one = digits.round(new MathContext(1));
    return (value < Double.MIN_NORMAL && one.doubleValue() == value ? one : digits)
        .stripTrailingZeros();
  }

  /** Mends the library's reading of a negative time. */
  private final class Parser extends JsonBinary {
    Parser(byte[] binary) {
      super(binary);
    }

    @Override
    protected void parseTime(JsonFormatter formatter) throws IOException {
      long packed = readInt64();
      long size = Math.abs(packed);
      value(
          MysqlConverter.time(
              Long.signum(packed) * BinlogValues.clock(size >> 24, size & 0xFFFFFF), 6));
    }
  }
}
