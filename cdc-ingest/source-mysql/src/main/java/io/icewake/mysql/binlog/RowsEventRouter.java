package io.icewake.mysql.binlog;

import io.icewake.mysql.binlog.TableMapCache.MappedTable;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.source.TableName;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;

/** Gives each rows event to the tables that it changed, which need not be the one that it names. */
record RowsEventRouter(TableMapCache tables, MergeTables merges) {
  private static final int FRAGMENT_HEADER = 9;
  private static final int HAS_ORIGINAL_SIZE = 1;
  private static final String FRAGMENTED = "the server split a large change of it into fragments";

  /** What takes a transaction's changes. */
  interface Target {
    void add(MappedTable table, BinlogEvent rows);

    void add(List<TableEffect> effects);

    default void rewrite(String tableId, String reason) {
      add(List.of(new TableEffect.Rewritten(tableId, reason)));
    }
  }

  void route(BinlogEvent rows, Target changes) {
    TableMapCache.Entry written = tables.of(rows.body());
    if (written == null) {
      return;
    }
    if (written.table() != null) {
      changes.add(written.table(), rows);
    }
    List<TableMapCache.Entry> mapped = tables.ofStatement();
    if (mapped.size() == 1) {
      return;
    }
    List<TableName> names = mapped.stream().map(TableMapCache.Entry::name).toList();
    boolean inserts = rows.type() == rows.rowsFamily();
    Optional<TableName> target = merges.target(written.name(), inserts, names);
    boolean known = !merges.named(written.name()).isEmpty();
    for (TableMapCache.Entry other : mapped) {
      MappedTable table = other.table();
      if (table == null
          || other.name().equals(written.name())
          || !target.orElse(other.name()).equals(other.name())) {
        continue;
      }
      boolean alike = other.columns().equals(written.columns());
      if (target.isPresent() && alike) {
        changes.add(table, rows);
      } else if ((known || alike) && merges.mayHold(written.name(), other.name())) {
        changes.rewrite(table.id(), MergeTables.WRITTEN);
      }
    }
  }

  /**
   * Takes a piece of a rows event that MariaDB has split, by default one of more than 1 GiB. Its
   * statement's tables are copied again. The header is described under PARTIAL_ROW_DATA_EVENT in
   * MariaDB's replication protocol.
   *
   * @return false if it does not have that header
   */
  boolean routeFragment(BinlogEvent fragment, Target changes) {
    ByteBuffer in = fragment.body();
    if (in.limit() < FRAGMENT_HEADER || tables.ofStatement().isEmpty()) {
      return false;
    }
    int total = in.getInt(0);
    int number = in.getInt(4);
    if (number < 1 || number > total || in.get(8) != (number == 1 ? HAS_ORIGINAL_SIZE : 0)) {
      return false;
    }
    for (TableMapCache.Entry mapped : tables.ofStatement()) {
      if (mapped.table() != null) {
        changes.rewrite(mapped.table().id(), FRAGMENTED);
      }
    }
    tables.endMaps();
    return true;
  }
}
