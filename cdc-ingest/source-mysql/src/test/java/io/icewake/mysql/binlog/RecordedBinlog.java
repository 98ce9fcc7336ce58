package io.icewake.mysql.binlog;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.SourceUrl;
import io.icewake.jdbc.SharedConnection;
import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.catalog.ForeignKeyGraph;
import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.connection.MysqlConnections;
import io.icewake.mysql.connection.ServerInfo;
import io.icewake.mysql.connection.WireFormat;
import io.icewake.mysql.ddl.AlterTable;
import io.icewake.mysql.ddl.SqlStatement;
import io.icewake.mysql.ddl.StatementParser;
import io.icewake.mysql.ddl.TableDefinition;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.decode.BinlogRowDecoder;
import io.icewake.mysql.decode.DecoderContext;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.position.DeletedDomains;
import io.icewake.mysql.position.Gtids;
import io.icewake.mysql.position.MariadbGtids;
import io.icewake.mysql.position.MysqlGtids;
import io.icewake.mysql.types.BinlogRow;
import io.icewake.mysql.types.MysqlCharsets;
import io.icewake.mysql.types.MysqlCollations;
import io.icewake.source.LogEvent;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import io.icewake.testing.MysqlServer.Flavour;
import io.icewake.writer.RowChange;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The reader and the tables' decoders on the files of {@link BinlogRecorder}, with no server. */
final class RecordedBinlog {
  private static final int MAGIC_BYTES = 4;

  private final Flavour flavour;
  private final BinlogPosition start;
  private final CapturedTables tables;
  private final DecoderContext context;
  private final TransactionAssembler assembler;
  private final EventFramer framer = new EventFramer();
  private final Map<String, TableDecoder> decoders = new HashMap<>();
  private final List<String> lines = new ArrayList<>();
  private final List<LogEvent.Commit> commits = new ArrayList<>();
  private final Map<String, List<List<Object>>> inserted = new HashMap<>();
  private boolean transactionHasChanges;

  /** An event as {@code SHOW BINLOG EVENTS} gave it. */
  record Listed(long end, String type, String summary) {}

  /** Stands before the first event of a script's file. MySQL 8.0 has no GTIDs. */
  RecordedBinlog(Flavour flavour, String script) {
    this.flavour = flavour;
    boolean mariadb = flavour == Flavour.MARIADB;
    ServerInfo server =
        new ServerInfo(mariadb, mariadb ? 10_11_00 : 8_00_33, "recorded", false, false);
    String before = listing(flavour, script).get(1).summary();
    Gtids gtids =
        switch (flavour) {
          case MARIADB -> MariadbGtids.parse(before.substring(1, before.length() - 1));
          case MYSQL -> MysqlGtids.parse(before);
          case MYSQL_8 -> null;
        };
    start =
        new BinlogPosition(
            server.id(), BinlogRecorder.binlogName(script), 0, MAGIC_BYTES, gtids, null);
    tables = new CapturedTables(() -> server, "shop", table -> true);

    SharedConnection none =
        new SharedConnection(
            () -> {
              throw new AssertionError("The reader asked the server.");
            },
            (doing, e) -> new IllegalStateException(doing, e));
    MysqlCharsets charsets = new MysqlCharsets(none);
    // Only a transaction of several megabytes would open one.
    MysqlConnections connections = new MysqlConnections(SourceUrl.parse("mysql://127.0.0.1/shop"));
    connections.close();
    BinlogClient client =
        BinlogClient.of(connections, none, charsets, tables, new DeletedDomains());
    assembler =
        client.assembler(
            start,
            Long.MAX_VALUE,
            tables::isCaptured,
            RowValueSource.DRIVER,
            new OutsideWrites(client),
            (event, bytes) -> take(event));
    context =
        new DecoderContext(
            client,
            none,
            new MysqlCollations(none),
            () -> start,
            table -> Optional.empty(),
            table -> column -> false);
  }

  /** Reads the files of some scripts that follow each other. */
  static RecordedBinlog read(Flavour flavour, String... scripts) throws SQLException {
    RecordedBinlog binlog = new RecordedBinlog(flavour, scripts[0]);
    for (String script : scripts) {
      binlog.accept(events(flavour, script));
    }
    return binlog;
  }

  /** The bytes of each event, as a server would send them. */
  static List<byte[]> events(Flavour flavour, String script) {
    byte[] file = bytes(BinlogRecorder.recording(flavour, script, ".binlog"));
    List<byte[]> events = new ArrayList<>();
    for (int at = MAGIC_BYTES; at < file.length; ) {
      int length = BinlogEvent.length(Arrays.copyOfRange(file, at, at + BinlogEvent.HEADER));
      events.add(Arrays.copyOfRange(file, at, at + length));
      at += length;
    }
    return events;
  }

  static List<Listed> listing(Flavour flavour, String script) {
    return new String(bytes(BinlogRecorder.recording(flavour, script, ".events")), UTF_8)
        .lines()
        .map(line -> (line + "\t").split("\t", -1))
        .map(parts -> new Listed(Long.parseLong(parts[0]), parts[1], parts[2]))
        .toList();
  }

  void accept(List<byte[]> events) throws SQLException {
    for (byte[] event : events) {
      assembler.accept(framer.frame(WireFormat.wrap(event)));
    }
  }

  /** A line for each change, and {@code commit} after each transaction that had any. */
  List<String> lines() {
    return lines;
  }

  /** Also those that only say how far the reader has got. */
  List<LogEvent.Commit> commits() {
    return commits;
  }

  BinlogPosition position() {
    return assembler.position();
  }

  List<List<Object>> inserted(String table) {
    return inserted.get(table);
  }

  private void take(LogEvent event) {
    if (event instanceof LogEvent.Commit commit) {
      commits.add(commit);
      if (transactionHasChanges) {
        lines.add("commit");
      }
    } else if (event instanceof BinlogRow row) {
      lines.add(row.tableId() + ": " + decode(row));
    } else if (event instanceof BinlogSchemaChange change) {
      lines.add(change.tableId() + ": " + apply(change));
    } else {
      lines.add(((LogEvent.Truncate) event).tableId() + ": truncate");
    }
    transactionHasChanges = !(event instanceof LogEvent.Commit);
  }

  private String decode(BinlogRow row) {
    TableDecoder decoder = decoder(row.tableId());
    assertThat(decoder.follow(row.schema())).isEmpty();
    assertThat(decoder.inspect(row)).isEmpty();
    RowChange change = decoder.decode(row);
    if (change instanceof RowChange.Insert insert) {
      List<Object> values = Arrays.asList(insert.row());
      inserted.computeIfAbsent(row.tableId(), table -> new ArrayList<>()).add(values);
      return "insert " + values;
    }
    return change instanceof RowChange.Update update
        ? "update " + Arrays.toString(update.before()) + " to " + Arrays.toString(update.row())
        : "delete " + Arrays.toString(((RowChange.Delete) change).before());
  }

  private String apply(BinlogSchemaChange change) {
    if (change.effect() instanceof TableEffect.Replaced) {
      return "create";
    }
    TableDecoder decoder = decoder(change.tableId());
    Optional<String> copyNeeded = decoder.apply(change);
    if (copyNeeded.isPresent()) {
      return "copy again, since " + copyNeeded.get();
    }
    return change.effect() instanceof TableEffect.Removed
        ? "drop"
        : "alter to "
            + decoder.table().shape().columns().stream()
                .map(column -> column.id() + " " + column.name() + " " + column.type())
                .toList();
  }

  private TableDecoder decoder(String table) {
    return decoders.computeIfAbsent(
        table,
        id ->
            new BinlogRowDecoder(
                MysqlTableDetails.known(definition(id), start.text())
                    .with(ForeignKeyGraph.none(start.text()))
                    .table(new TableName("shop", id), id),
                context));
  }

  /** Stands in for the server's catalog: the columns with which a script created a table. */
  private TableDefinition definition(String table) {
    String scripts =
        BinlogRecorder.SCRIPTS.stream()
            .map(script -> new String(bytes(BinlogRecorder.FOLDER.resolve(script + ".sql")), UTF_8))
            .collect(joining());
    Matcher create = Pattern.compile("(?s)create table " + table + " (.*?);").matcher(scripts);
    assertThat(create.find()).as("a script creates %s", table).isTrue();
    String sql = "alter table t add " + create.group(1).replace(" primary key", "");
    TableEffect effect =
        StatementParser.parse(new SqlStatement(sql, "shop", 0, "", false), tables).effects().get(0);
    TableDefinition empty = new TableDefinition(List.of(), List.of(), "", "utf8mb4", 0, false);
    return AlterTable.apply(empty, (TableEffect.Altered) effect, flavour == Flavour.MARIADB)
        .table()
        .orElseThrow();
  }

  private static byte[] bytes(Path file) {
    try {
      return Files.readAllBytes(file);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
