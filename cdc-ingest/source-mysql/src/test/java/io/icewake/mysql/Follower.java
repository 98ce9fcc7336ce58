package io.icewake.mysql;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.SettingsFile;
import io.icewake.config.SourceReader;
import io.icewake.mysql.types.DeserializedRow;
import io.icewake.source.ChangeStream;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.ForeignKeyDecoder;
import io.icewake.source.LogEvent;
import io.icewake.source.LogPosition;
import io.icewake.source.PartitionChange;
import io.icewake.source.RejectedValue;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.Source;
import io.icewake.source.SourceSnapshot;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableDetails;
import io.icewake.source.TableName;
import io.icewake.testing.MysqlDatabase;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Follows one table through a source as the pipeline does, but into memory. */
final class Follower implements AutoCloseable {
  /** {@code -Dreader=DEBEZIUM} runs every test of the log with that reader. */
  private static final SourceReader READER =
      SourceReader.valueOf(System.getProperty("reader", "NATIVE"));

  private final Supplier<Source> sources;
  private final List<Map<Integer, Object>> rows = new ArrayList<>();
  private final StringBuilder readers = new StringBuilder();
  private final List<PartitionChange> partitionChanges = new ArrayList<>();
  private Source source;
  private TableName name;
  private TableDecoder decoder;
  private LogPosition position;
  private ChangeStream log;

  Follower(MysqlDatabase database, String table) {
    this(database, table, READER);
  }

  Follower(MysqlDatabase database, String table, SourceReader reader) {
    this(database.url(), database.name(), table, reader);
  }

  Follower(String url, String database, String table, SourceReader reader) {
    sources = () -> source(url, reader);
    source = sources.get();
    name = new TableName(database, table);
    copy();
  }

  static Source source(String url) {
    return source(url, READER);
  }

  static Source source(String url, SourceReader reader) {
    String yaml =
        "{source: {url: '%s', reader: %s}, target: {warehouse: .}}"
            .formatted(url, reader.name().toLowerCase(Locale.ROOT));
    return new MysqlSource(SettingsFile.parse(yaml, Path.of("."), Map.of(), 1L << 30));
  }

  /** Starts afresh from a copy. */
  void copy() {
    try (SourceSnapshot snapshot = source.openSnapshot();
        SourceSnapshot.Scan scan = snapshot.scan(name)) {
      decoder = source.decoder(scan.table());
      rows.clear();
      scan.chunks().forEach(chunk -> chunk.read(row -> rows.add(byId(row))));
    }
    position = source.initializeLog();
    reopen();
  }

  /** Stops reading until {@link #reopen}. */
  void pause() {
    log.close();
  }

  /** Reads on from the stored form of its position, as after a restart. */
  void reopen() {
    if (log != null) {
      log.close();
    }
    log = source.openLog(source.position(position.text()));
  }

  /** Reads to the end of the log, and gives the reason if a new copy is needed. */
  Optional<String> catchUp() {
    LogPosition end = source.heartbeat();
    while (position.isBefore(end)) {
      for (LogEvent event : log.poll(Duration.ofMillis(5))) {
        Optional<String> reason = take(event);
        if (reason.isPresent()) {
          return reason;
        }
      }
    }
    return Optional.empty();
  }

  /** For each row since the last call: D if its values were Debezium's, or else a dash. */
  String takeReaders() {
    String taken = readers.toString();
    readers.setLength(0);
    return taken;
  }

  ForeignKeyDecoder foreignKeys() {
    return decoder.foreignKeys().orElseThrow();
  }

  LogPosition position() {
    return position;
  }

  SourceTable table() {
    return decoder.table();
  }

  /** As text, in which a widened number equals itself. */
  List<List<String>> rows() {
    return rows.stream()
        .map(row -> table().shape().columns().stream().map(one -> text(row.get(one.id()))).toList())
        .toList();
  }

  /** What a new copy would give. */
  List<List<String>> present() {
    return scan().stream().map(row -> Stream.of(row).map(Follower::text).toList()).toList();
  }

  private List<Object[]> scan() {
    List<Object[]> present = new ArrayList<>();
    try (SourceSnapshot snapshot = source.openSnapshot();
        SourceSnapshot.Scan scan = snapshot.scan(name)) {
      scan.chunks().forEach(chunk -> chunk.read(row -> present.add(row.clone())));
    }
    return present;
  }

  /** What it has carried out since the last call. */
  List<PartitionChange> takePartitionChanges() {
    List<PartitionChange> taken = List.copyOf(partitionChanges);
    partitionChanges.clear();
    return taken;
  }

  /** Takes a schema poll into account. */
  Optional<String> reconcile() {
    SourceTable polled =
        source.discoverTables().tables().stream()
            .filter(one -> one.name().equals(name))
            .findFirst()
            .orElseThrow();
    assertThat(polled.id()).isEqualTo(table().id());
    Optional<String> reason = catchUp().or(() -> decoder.reconcile(polled));
    replaceSlices();
    return reason;
  }

  /** Goes on with a new source, from what a checkpoint and the table's commit would hold. */
  void restart() {
    restart(UnaryOperator.identity());
  }

  /** Looks for the table's new name as the pipeline does, and restarts under it. */
  Optional<String> followRename() {
    Optional<TableName> next = source.renamedTo(name, table().id(), position);
    next.ifPresent(found -> restart(stored -> source.renamed(stored, found)));
    return next.map(TableName::table);
  }

  private void restart(UnaryOperator<SourceTable> change) {
    Optional<String> history = source.schemaHistory();
    close();
    source = sources.get();
    history.ifPresent(source::restoreSchemaHistory);
    decoder = source.decoder(change.apply(stored(json -> json)));
    name = table().name();
    reopen();
  }

  /** Makes a new decoder from the stored description, after an edit of its JSON. */
  void restore(UnaryOperator<String> edit) {
    decoder = source.decoder(stored(edit));
  }

  private SourceTable stored(UnaryOperator<String> edit) {
    TableDetails details = source.details(name, edit.apply(table().details().toJson()));
    return new SourceTable(name, table().id(), table().shape(), details);
  }

  Source source() {
    return source;
  }

  @Override
  public void close() {
    log.close();
    source.close();
  }

  private Optional<String> take(LogEvent event) {
    if (event instanceof LogEvent.Commit commit) {
      position = commit.position();
    } else if (event instanceof LogEvent.TableEvent change
        && List.of(table().id(), SchemaChangeEvent.EVERY_TABLE).contains(change.tableId())) {
      if (event instanceof SchemaChangeEvent ddl) {
        return apply(ddl);
      } else if (event instanceof DataChangeEvent logged) {
        DataChangeEvent row = readers.length() % 3 == 0 ? writtenAndRead(logged) : logged;
        readers.append(row instanceof DeserializedRow ? 'D' : '-');
        Optional<String> reason = decoder.follow(row.schema()).or(() -> decoder.inspect(row));
        if (reason.isPresent()) {
          return reason;
        }
        if (!decoder.skips(row)) {
          apply(decoder.decode(row));
        }
      } else {
        rows.clear();
      }
    } else if (event instanceof SchemaChangeEvent ddl) {
      decoder.foreignKeys().orElseThrow().applyToAncestor(ddl);
    }
    return Optional.empty();
  }

  private Optional<String> apply(SchemaChangeEvent ddl) {
    Optional<String> reason = decoder.apply(ddl);
    for (Column column : table().shape().columns()) {
      rows.stream()
          .filter(row -> !row.containsKey(column.id()))
          .forEach(row -> row.put(column.id(), decoder.initialDefault(column.id())));
    }
    replaceSlices();
    return reason;
  }

  /** It reads the source as it is now, so no change may follow one whose rows are unknown. */
  private void replaceSlices() {
    for (PartitionChange change : decoder.takePartitionChanges()) {
      partitionChanges.add(change);
      Predicate<Object[]> bound = change.rows().bind(table().shape());
      Predicate<Object[]> inSlice =
          row ->
              bound.test(
                  Stream.of(row).map(one -> one instanceof RejectedValue ? null : one).toArray());
      List<Column> columns = table().shape().columns();
      rows.removeIf(
          row ->
              inSlice.test(columns.stream().map(one -> one.promote(row.get(one.id()))).toArray()));
      if (change.remaining() != PartitionChange.Remaining.NONE) {
        scan().stream().filter(inSlice).forEach(row -> rows.add(byId(row)));
      }
    }
  }

  /** As a row that has waited on disk. */
  private static DataChangeEvent writtenAndRead(DataChangeEvent row) {
    try {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      row.write(new DataOutputStream(bytes));
      DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes.toByteArray()));
      return row.schema().read(row.tableId(), row.timeMicros(), in);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void apply(RowChange change) {
    if (change instanceof RowChange.Insert insert) {
      rows.add(byId(insert.row()));
    } else if (change instanceof RowChange.Update update) {
      remove(update.before());
      rows.add(byId(update.row()));
    } else if (change instanceof RowChange.Delete delete) {
      remove(delete.before());
    }
  }

  /** By all its values, as a table with no key must. */
  private void remove(Object[] old) {
    List<String> wanted = Stream.of(old).map(Follower::text).toList();
    assertThat(rows()).as("the rows, before one is removed").contains(wanted);
    rows.remove(rows().indexOf(wanted));
  }

  private Map<Integer, Object> byId(Object[] row) {
    Map<Integer, Object> values = new HashMap<>();
    for (int i = 0; i < row.length; i++) {
      values.put(table().shape().columns().get(i).id(), row[i]);
    }
    return values;
  }

  private static String text(Object value) {
    if (value instanceof ByteBuffer bytes) {
      return HexFormat.of().formatHex(bytes.array());
    }
    return String.valueOf(value instanceof Float number ? (Object) number.doubleValue() : value);
  }
}
