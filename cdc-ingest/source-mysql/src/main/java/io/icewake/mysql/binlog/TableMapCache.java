package io.icewake.mysql.binlog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.connection.WireFormat;
import io.icewake.mysql.types.TableMap;
import io.icewake.source.TableName;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The tables that row events refer to by number. */
final class TableMapCache {
  private static final int MOST_KEPT = 20_000;

  private final CapturedTables tables;
  private final Predicate<TableName> wanted;
  private final Map<Long, Entry> byNumber = new HashMap<>();
  private final List<Entry> ofStatement = new ArrayList<>();

  /** Whether the next table map is the first of a statement. */
  private boolean mapsEnded;

  /**
   * A table whose rows are wanted.
   *
   * @param map null if its rows cannot be read
   */
  record MappedTable(String id, @Nullable TableMap map) {}

  /**
   * Any table of the binlog.
   *
   * @param name folded
   * @param columns equal for tables whose rows are stored alike
   * @param table null if its rows are not wanted
   */
  record Entry(ByteBuffer event, TableName name, ByteBuffer columns, @Nullable MappedTable table) {}

  /** Takes the tables whose rows are wanted. More may be wanted later. */
  TableMapCache(CapturedTables tables, Predicate<TableName> wanted) {
    this.tables = tables;
    this.wanted = wanted;
  }

  /** Takes a table map. Each statement repeats those that it needs, mostly unchanged. */
  void add(ByteBuffer in) {
    long number = WireFormat.little(in, 6);
    ByteBuffer rest = in.slice(8, in.limit() - 8).order(ByteOrder.LITTLE_ENDIAN);
    Entry known = byNumber.get(number);
    if (known == null
        || !known.event().equals(rest)
        || (known.table() == null && wanted.test(known.name()))) {
      TableName name = tables.server().fold(new TableName(name(rest), name(rest)));
      ByteBuffer columns = columns(rest.slice());
      MappedTable table =
          wanted.test(name)
              ? new MappedTable(tables.id(name), TableMap.parse(rest).orElse(null))
              : null;
      known = new Entry(rest.rewind(), name, columns, table);
      byNumber.put(number, known);
    }
    if (mapsEnded) {
      mapsEnded = false;
      ofStatement.clear();
    }
    ofStatement.add(known);
  }

  /** The table of a rows event, if the binlog has described it. */
  @Nullable Entry of(ByteBuffer rows) {
    endMaps();
    return byNumber.get(number(rows));
  }

  /** The number of a rows event's table. */
  static long number(ByteBuffer rows) {
    return rows.getLong(0) & 0xFFFF_FFFF_FFFFL;
  }

  /** The tables that the present statement has locked for writing, in the binlog's order. */
  List<Entry> ofStatement() {
    return ofStatement;
  }

  /** Notes that the statement's rows have begun. */
  void endMaps() {
    mapsEnded = true;
  }

  /** Call it between transactions. A table gets a new number each time the server opens it. */
  void prune() {
    ofStatement.clear();
    if (byNumber.size() > MOST_KEPT) {
      byNumber.clear();
    }
  }

  /** The types and their metadata, without the names and other optional parts that follow. */
  private static ByteBuffer columns(ByteBuffer in) {
    WireFormat.skip(in, WireFormat.lengthEncoded(in));
    WireFormat.skip(in, WireFormat.lengthEncoded(in));
    return in.flip();
  }

  private static String name(ByteBuffer in) {
    String name = new String(WireFormat.take(in, (int) WireFormat.lengthEncoded(in)), UTF_8);
    in.get();
    return name;
  }
}
