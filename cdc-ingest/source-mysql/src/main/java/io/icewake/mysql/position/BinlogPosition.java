package io.icewake.mysql.position;

import static io.icewake.failure.StandardErrorCode.SOURCE_CHANGED;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.failure.SetupException;
import io.icewake.source.LogPosition;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A point in the binlog between two transactions.
 *
 * <p>Positions with GTIDs are ordered by how many transactions they have, which carries over to a
 * promoted replica. Two with as many but not the same ones are unequal, which is how a table finds
 * out that a replay took another order. Other positions are ordered by file and offset.
 *
 * @param server {@link io.icewake.mysql.connection.ServerInfo#id} of the file's owner
 * @param created the second in which the file was begun, which tells it from a later one of the
 *     same name; 0 if unknown
 * @param offset 0 if only the GTIDs tell the position
 * @param prepared the position before the oldest XA transaction that is prepared and has not ended
 */
public record BinlogPosition(
    String server,
    String file,
    long created,
    long offset,
    @Nullable Gtids gtids,
    @Nullable BinlogPosition prepared)
    implements LogPosition {
  private static final Pattern TEXT =
      Pattern.compile(
          "binlog1/([\\w-]*)/(\\d{1,18})/([^/;]+\\.\\d{1,18})/(\\d{1,18})(?:/(mysql|mariadb)=([\\w:,-]*))?(?:;(.+))?");

  /** Reads {@link #text}. */
  public static BinlogPosition parse(String text) {
    Matcher parts = TEXT.matcher(text);
    if (!parts.matches()) {
      throw new SetupException(
          SOURCE_CHANGED,
          "The mirror's position %s is not one that this version of icewake wrote for MySQL or MariaDB."
              .formatted(text),
          "Check source.url, or give this pipeline another name.");
    }
    Gtids gtids = null;
    if (parts.group(5) != null) {
      String list = parts.group(6);
      gtids = parts.group(5).equals("mysql") ? MysqlGtids.parse(list) : MariadbGtids.parse(list);
    }
    return new BinlogPosition(
        parts.group(1),
        URLDecoder.decode(parts.group(3), UTF_8),
        Long.parseLong(parts.group(2)),
        Long.parseLong(parts.group(4)),
        gtids,
        parts.group(7) == null ? null : parse(parts.group(7)));
  }

  /** Compares two stored positions. */
  public static boolean isBefore(String text, String other) {
    return parse(text).isBefore(parse(other));
  }

  /** The number after the dot in the name of a binlog file. */
  public static long number(String file) {
    return Long.parseLong(file, file.lastIndexOf('.') + 1, file.length(), 10);
  }

  public BinlogPosition withGtids(@Nullable Gtids other) {
    return new BinlogPosition(server, file, created, offset, other, prepared);
  }

  public BinlogPosition withPrepared(@Nullable BinlogPosition other) {
    return new BinlogPosition(server, file, created, offset, gtids, other);
  }

  /** Whether this has every transaction that another position of the same server has. */
  public boolean covers(BinlogPosition other) {
    return (gtids == null || other.gtids == null) ? !isBefore(other) : gtids.covers(other.gtids);
  }

  @Override
  public String text() {
    return String.join(
            "/", "binlog1", server, "" + created, URLEncoder.encode(file, UTF_8), "" + offset)
        + (gtids == null ? "" : (gtids instanceof MysqlGtids ? "/mysql=" : "/mariadb=") + gtids)
        + (prepared == null ? "" : ";" + prepared.text());
  }

  @Override
  public int compareTo(LogPosition position) {
    BinlogPosition other = (BinlogPosition) position;
    if (gtids == null || other.gtids == null) {
      int byFile = Long.compare(number(file), number(other.file));
      return byFile != 0 ? byFile : Long.compare(offset, other.offset);
    }
    int byCount = Long.compare(gtids.count(), other.gtids.count());
    return byCount != 0 || gtids.equals(other.gtids)
        ? byCount
        : gtids.toString().compareTo(other.gtids.toString());
  }

  @Override
  public String toString() {
    return file + ":" + offset + (gtids == null || gtids.count() == 0 ? "" : " (" + gtids + ")");
  }
}
