package io.icewake.mysql.binlog;

import static io.icewake.mysql.binlog.RecordedBinlog.events;
import static io.icewake.mysql.binlog.RecordedBinlog.listing;
import static io.icewake.mysql.binlog.RecordedBinlog.read;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.OutageException;
import io.icewake.mysql.binlog.RecordedBinlog.Listed;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.testing.MysqlServer.Flavour;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The statements behind each recording are in {@code src/test/resources/recorded/NAME.sql}. */
class RecordedBinlogTest {
  private static final String UUID = BinlogRecorder.SERVER_UUID;
  private static final int CHECKSUM_BYTES = 4;

  @ParameterizedTest
  @EnumSource
  void committedChangesOfTheCapturedDatabaseComeInWholeTransactions(Flavour flavour)
      throws SQLException {
    assertThat(read(flavour, "transactions").lines())
        .containsExactly(
            "orders: create",
            "commit",
            "orders: insert [1, apple]",
            "orders: insert [2, pear]",
            "orders: insert [3, null]",
            "commit",
            "orders: update [1, apple] to [1, plum]",
            "orders: update [2, pear] to [20, pear]",
            "orders: delete [3, null]",
            "commit");
  }

  @ParameterizedTest
  @EnumSource
  void rowsThatWereRolledBackToASavepointAreLeftOut(Flavour flavour) throws SQLException {
    assertThat(read(flavour, "savepoints").lines())
        .containsExactly("orders: insert [5, before]", "orders: insert [7, after]", "commit");
  }

  @ParameterizedTest
  @EnumSource
  void anXaTransactionCountsAtItsCommit(Flavour flavour) throws SQLException {
    assertThat(read(flavour, "xa").lines())
        .containsExactly(
            "orders: insert [8, two phases]", "commit", "orders: insert [10, one phase]", "commit");
  }

  @ParameterizedTest
  @EnumSource
  void aPositionAfterAnXaPrepareNamesWhereToReadItsRowsAgain(Flavour flavour) throws SQLException {
    List<String> types = listing(flavour, "xa").stream().map(Listed::type).toList();
    RecordedBinlog binlog = new RecordedBinlog(flavour, "xa");

    binlog.accept(events(flavour, "xa").subList(0, types.indexOf("XA_prepare") + 1));

    assertThat(binlog.lines()).isEmpty();
    assertThat(binlog.position().prepared()).isLessThan(binlog.position());
    assertThat(read(flavour, "xa").position().prepared()).isNull();
  }

  @ParameterizedTest
  @EnumSource
  void rowsFollowTheirTableThroughDdlAndTruncate(Flavour flavour) throws SQLException {
    assertThat(read(flavour, "ddl").lines())
        .filteredOn(line -> !line.equals("commit"))
        .containsExactly(
            "items: create",
            "items: insert [1, bolt]",
            "items: alter to [1 id int, 3 size int, 2 name string]",
            "items: insert [2, 65535, nut]",
            "items: alter to [1 id int, 3 size int, 2 label string]",
            "items: alter to [1 id int, 2 label string]",
            "items: update [2, nut] to [2, screw]",
            "items: truncate",
            "items: insert [3, nail]",
            "items: drop");
  }

  @ParameterizedTest
  @CsvSource({
    "MYSQL, Transaction_payload",
    "MYSQL_8, Transaction_payload",
    "MARIADB, Update_rows_compressed_v1"
  })
  void compressedEventsAreUnpacked(Flavour flavour, String type) throws SQLException {
    String a = "a".repeat(20);

    assertThat(listing(flavour, "compression")).map(Listed::type).contains(type);
    assertThat(read(flavour, "compression").lines())
        .containsExactly(
            "orders: insert [11, " + a + "]",
            "orders: insert [12, " + a + "]",
            "orders: update [11, " + a + "] to [11, " + "b".repeat(20) + "]",
            "orders: delete [12, " + a + "]",
            "commit",
            "orders: truncate",
            "commit");
  }

  @ParameterizedTest
  @EnumSource(names = {"MYSQL", "MYSQL_8"})
  void aPartOfARowOrOfAJsonValueCostsItsTableANewCopy(Flavour flavour) throws SQLException {
    assertThat(read(flavour, "partial-rows").lines())
        .containsExactly(
            "documents: copy again, since a session logged only some columns of its rows",
            "commit",
            "documents: copy again, since a session logged only a part of a JSON value",
            "commit");
  }

  @Test
  void aPartOfARowCostsItsTableANewCopyOnMariadb() throws SQLException {
    assertThat(read(Flavour.MARIADB, "partial-rows").lines())
        .startsWith(
            "documents: copy again, since a session logged only some columns of its rows",
            "commit");
  }

  @ParameterizedTest
  @EnumSource
  void eachTransactionEndsAtTheServersOwnOffsetAndGtidAcrossRotations(Flavour flavour)
      throws SQLException {
    String[] scripts = {"transactions", "savepoints", "xa", "types", "ddl", "compression"};
    List<String> expected = new ArrayList<>();
    for (String script : scripts) {
      expected.addAll(transactionEnds(flavour, script));
    }

    List<BinlogPosition> positions =
        read(flavour, scripts).commits().stream()
            .map(commit -> (BinlogPosition) commit.position())
            .toList();

    assertThat(expected).hasSizeGreaterThan(30);
    assertThat(positions).isSorted().map(BinlogPosition::toString).containsSubsequence(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "MARIADB, ' (0-1-36,7-1-1)'",
    "MYSQL, ' (" + UUID + ":1-36," + UUID + ":audit:1-1)'",
    "MYSQL_8, ''"
  })
  void aPositionHasEveryGtidDomainAndTag(Flavour flavour, String gtids) throws SQLException {
    long lastCommit =
        listing(flavour, "gtids").stream()
            .filter(event -> event.type().equals("Xid"))
            .mapToLong(Listed::end)
            .max()
            .orElseThrow();

    RecordedBinlog binlog = read(flavour, "gtids");

    assertThat(binlog.lines())
        .containsExactly(
            "orders: insert [13, elsewhere]", "commit", "orders: insert [14, back]", "commit");
    assertThat(binlog.position())
        .hasToString(BinlogRecorder.binlogName("gtids") + ":" + lastCommit + gtids);
  }

  @ParameterizedTest
  @EnumSource(names = {"MARIADB", "MYSQL_8"})
  void aTransactionThatACrashCutOffIsLeftOut(Flavour flavour) throws SQLException {
    RecordedBinlog binlog = readWithoutTheLastCommit(flavour, "savepoints");

    binlog.accept(events(flavour, "xa"));

    assertThat(binlog.lines()).isEqualTo(read(flavour, "xa").lines());
  }

  @Test
  void aFileThatCountsACutOffTransactionAsDoneIsRefused() throws SQLException {
    RecordedBinlog binlog = readWithoutTheLastCommit(Flavour.MYSQL, "savepoints");

    assertThatThrownBy(() -> binlog.accept(events(Flavour.MYSQL, "xa")))
        .isInstanceOf(OutageException.class)
        .hasMessageContaining("counts transactions as done that its log never had");
    assertThat(binlog.lines()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void anEventWithAnyByteDamagedOrWithItsEndCutOffIsRefused(Flavour flavour) throws SQLException {
    List<byte[]> events = events(flavour, "transactions");
    RecordedBinlog binlog = new RecordedBinlog(flavour, "transactions");
    binlog.accept(events.subList(0, 1));

    // The first event describes the file, and the last names the next one.
    for (byte[] event : events.subList(1, events.size() - 1)) {
      for (int at = 0; at < event.length; at++) {
        byte[] damaged = event.clone();
        damaged[at] = (byte) ~damaged[at];
        assertRefused(binlog, damaged);
      }
      for (int length = BinlogEvent.HEADER + CHECKSUM_BYTES; length < event.length; length++) {
        assertRefused(binlog, Arrays.copyOf(event, length));
      }
    }
    assertThat(binlog.lines()).isEmpty();
  }

  private static void assertRefused(RecordedBinlog binlog, byte[] event) {
    assertThatThrownBy(() -> binlog.accept(List.of(event)))
        .isInstanceOf(SQLException.class)
        .hasMessage("an event does not match its checksum");
  }

  /** A file's last events are a commit and a rotation. */
  private static RecordedBinlog readWithoutTheLastCommit(Flavour flavour, String script)
      throws SQLException {
    List<byte[]> events = events(flavour, script);
    events.remove(events.size() - 2);
    RecordedBinlog binlog = new RecordedBinlog(flavour, script);
    binlog.accept(events);
    return binlog;
  }

  /** The position after each transaction, by the server's own listing of a file. */
  private static List<String> transactionEnds(Flavour flavour, String script) {
    List<String> ends = new ArrayList<>();
    String gtids = null;
    long end = 0;
    for (Listed event : listing(flavour, script)) {
      if (event.type().matches("(Anonymous_)?Gtid|Rotate")) {
        if (gtids != null) {
          ends.add(BinlogRecorder.binlogName(script) + ":" + end + gtids);
        }
        String number = event.summary().replaceAll(".*[:-](\\d+)'?$", "$1");
        gtids =
            switch (flavour) {
              case MARIADB -> " (0-1-" + number + ")";
              case MYSQL -> " (" + UUID + ":1-" + number + ")";
              case MYSQL_8 -> "";
            };
      } else if (!event.type().equals("Binlog_checkpoint")) {
        end = event.end();
      }
    }
    return ends;
  }
}
