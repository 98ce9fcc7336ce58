package io.icewake.mysql.types;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.icewake.jdbc.Queries;
import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.connection.MysqlSql;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Decodes text as the server would, for any thread. Java's tables differ from the server's for most
 * older character sets, so those are fetched from the server, 256 characters at a time as needed.
 */
public final class MysqlCharsets {
  private static final String PAGE =
      """
      WITH RECURSIVE bytes (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM bytes WHERE n < 255)
      SELECT CONVERT(CONVERT(UNHEX(CONCAT(?, LPAD(HEX(n), 2, '0'))) USING %s) USING utf8mb4)
      FROM bytes ORDER BY n
      """;

  /** The collations of the one character set that has other letters in place of ASCII's. */
  private static final Set<Integer> SWE7 = Set.of(10, 82, 1034, 1106);

  /** The high byte in the ids of MariaDB's newer collations of utf8mb4, which it lists without. */
  private static final int UCA1400_UTF8MB4 = 9;

  private final SharedConnection session;
  private final Map<String, Decoder> decoders = new ConcurrentHashMap<>();
  private final Map<Integer, String> byCollation = new ConcurrentHashMap<>();

  /** Decodes one character set. */
  public interface Decoder {
    /** The text, or null if some of it is no Unicode character. */
    @Nullable String decode(byte[] bytes, int offset, int length);
  }

  public MysqlCharsets(SharedConnection session) {
    this.session = session;
  }

  /** Whether a connection gets this character set's text unchanged. */
  static boolean isUtf8(String charset) {
    return charset.startsWith("utf8");
  }

  public Decoder decoder(String charset) {
    return decoders.computeIfAbsent(
        charset,
        name ->
            switch (name) {
              case "utf8mb4", "utf8mb3", "utf8", "binary" -> unicode(UTF_8);
              case "utf16", "ucs2" -> unicode(UTF_16BE);
              case "utf16le" -> unicode(UTF_16LE);
              case "utf32" -> unicode(Charset.forName("UTF-32BE"));
              default -> new Paged(name);
            });
  }

  /** A statement that a client sent in the character set of a collation. */
  public String statement(byte[] bytes, int collation) {
    String text = new String(bytes, UTF_8);
    if (text.chars().allMatch(letter -> letter < 0x80)) {
      return text;
    }
    String charset = charsetOf(collation);
    Decoder decoder = decoder(charset.isEmpty() ? "utf8mb4" : charset);
    return requireNonNullElse(decoder.decode(bytes, 0, bytes.length), text);
  }

  /**
   * A character set that has all the text in a statement's strings, and in which the server read
   * them just as {@link #statement} gave them; empty if it may have converted them.
   *
   * @param client the session's collation for what it sends
   * @param connection its collation for strings in statements
   */
  public String ofStrings(String statement, int client, int connection) {
    if (client == connection
        && !SWE7.contains(client)
        && statement.chars().allMatch(letter -> letter < 0x80)) {
      return "ascii";
    }
    String charset = charsetOf(client);
    return charset.equals(charsetOf(connection)) ? charset : "";
  }

  /** Empty if the catalog does not list the collation. */
  private String charsetOf(int collation) {
    String charset = byCollation.get(collation);
    if (charset == null) {
      String sql = "SELECT character_set_name FROM information_schema.collations WHERE id = ?";
      charset =
          session
              .call("look up a collation", connection -> MysqlSql.value(connection, sql, collation))
              .map(name -> name.equals("utf8") ? "utf8mb3" : name)
              .orElse(collation >> 8 == UCA1400_UTF8MB4 ? "utf8mb4" : "");
      byCollation.put(collation, charset);
    }
    return charset;
  }

  private static Decoder unicode(Charset charset) {
    boolean dropsMark = charset.name().equals("UTF-32BE");
    return (bytes, offset, length) -> {
      String text = new String(bytes, offset, length, charset);
      if (dropsMark && length >= 4 && ByteBuffer.wrap(bytes).getInt(offset) == 0xFEFF) {
        text = (char) 0xFEFF + text;
      }
      boolean damaged =
          text.indexOf(0xFFFD) >= 0
              && !charset.encode(text).equals(ByteBuffer.wrap(bytes, offset, length));
      return damaged ? null : text;
    };
  }

  private final class Paged implements Decoder {
    private final String charset;

    /** By a character's bytes but its last; a character that has no code point is empty. */
    private final Map<Integer, List<String>> pages = new ConcurrentHashMap<>();

    Paged(String charset) {
      this.charset = charset;
    }

    @Override
    public @Nullable String decode(byte[] bytes, int offset, int length) {
      List<String> singles = page(0);
      StringBuilder text = new StringBuilder(length);
      int end = offset + length;
      for (int at = offset; at < end; ) {
        int last = bytes[at] >= 0 ? at : at + width(bytes, at, end) - 1;
        if (last >= end) {
          return null;
        }
        int prefix = 0;
        while (at < last) {
          prefix = (prefix << 8) | (bytes[at++] & 0xFF);
        }
        String character = (prefix == 0 ? singles : page(prefix)).get(bytes[at++] & 0xFF);
        if (character.isEmpty()) {
          return null;
        }
        text.append(character);
      }
      return text.toString();
    }

    private int width(byte[] bytes, int at, int end) {
      int first = bytes[at] & 0xFF;
      return switch (charset) {
        case "sjis", "cp932" -> first >= 0xA0 && first < 0xE0 ? 1 : 2;
        case "ujis", "eucjpms" -> first == 0x8F ? 3 : 2;
        case "gb18030" -> at + 1 < end && bytes[at + 1] >= '0' && bytes[at + 1] <= '9' ? 4 : 2;
        case "big5", "euckr", "gb2312", "gbk" -> 2;
        default -> 1;
      };
    }

    private List<String> page(int prefix) {
      return pages.computeIfAbsent(prefix, this::fetch);
    }

    private List<String> fetch(int prefix) {
      List<String> page =
          session.call(
              "read the character set " + charset,
              connection ->
                  Queries.list(
                      connection,
                      PAGE.formatted(MysqlSql.identifier(charset)),
                      row -> requireNonNullElse(row.getString(1), ""),
                      prefix == 0 ? "" : Integer.toHexString(prefix)));
      page.replaceAll(character -> character.contains("?") ? "" : character);
      if (prefix == 0) {
        page.set('?', "?");
      }
      return page;
    }
  }
}
