package io.icewake.mysql.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.mysql.connect.Bytes;
import io.icewake.mysql.connect.Server;
import io.icewake.mysql.types.RowLayout;
import io.icewake.source.TableName;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The tables that row events refer to by number. */
final class TableMaps {
  private static final int MOST_KEPT = 20_000;

  private final Server server;
  private final Function<TableName, Optional<String>> wanted;
  private final Map<Long, Known> byNumber = new HashMap<>();
  private final List<Known> ofStatement = new ArrayList<>();

  /** Whether the next table map is the first of a statement. */
  private boolean mapsEnded;

  /**
   * A table whose rows are wanted.
   *
   * @param layout null if its rows cannot be read
   */
  record Mapped(String id, @Nullable RowLayout layout) {}

  /**
   * Any table of the log.
   *
   * @param name folded
   * @param columns equal for tables whose rows are stored alike
   * @param table null if its rows are not wanted
   */
  record Known(ByteBuffer event, TableName name, ByteBuffer columns, @Nullable Mapped table) {}

  /** Takes what gives the id of each table whose rows are wanted. More may be wanted later. */
  TableMaps(Server server, Function<TableName, Optional<String>> wanted) {
    this.server = server;
    this.wanted = wanted;
  }

  /** Takes a table map. Each statement repeats those that it needs, mostly unchanged. */
  void add(ByteBuffer in) {
    long number = Bytes.little(in, 6);
    ByteBuffer rest = in.slice(8, in.limit() - 8).order(ByteOrder.LITTLE_ENDIAN);
    Known known = byNumber.get(number);
    if (known == null
        || !known.event().equals(rest)
        || (known.table() == null && wanted.apply(known.name()).isPresent())) {
      TableName name = server.fold(new TableName(name(rest), name(rest)));
      ByteBuffer columns = columns(rest.slice());
      Mapped table =
          wanted
              .apply(name)
              .map(id -> new Mapped(id, RowLayout.read(rest).orElse(null)))
              .orElse(null);
      known = new Known(rest.rewind(), name, columns, table);
      byNumber.put(number, known);
    }
    if (mapsEnded) {
      mapsEnded = false;
      ofStatement.clear();
    }
    ofStatement.add(known);
  }

  /** The table of a rows event, if the log has described it. */
  @Nullable Known of(ByteBuffer rows) {
    endMaps();
    return byNumber.get(rows.getLong(0) & 0xFFFF_FFFF_FFFFL);
  }

  /** The tables that the present statement has locked for writing, in the log's order. */
  List<Known> ofStatement() {
    return ofStatement;
  }

  /** Hears that the statement's rows have begun. */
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
    Bytes.skip(in, Bytes.packed(in));
    Bytes.skip(in, Bytes.packed(in));
    return in.flip();
  }

  private static String name(ByteBuffer in) {
    String name = new String(Bytes.take(in, (int) Bytes.packed(in)), UTF_8);
    in.get();
    return name;
  }
}
