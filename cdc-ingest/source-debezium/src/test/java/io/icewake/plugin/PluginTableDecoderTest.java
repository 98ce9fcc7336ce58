package io.icewake.plugin;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.SettingsFile;
import io.icewake.source.LogEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.writer.Column;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableMode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PluginTableDecoderTest {
  private static final TableName NAME = new TableName("s", "t");

  @TempDir Path folder;

  @Test
  void onlyAColumnThatOldRowsHaveAsNullIsAddedInPlace() throws IOException {
    PluginTableDecoder follower = follower("{}", "id");

    assertThat(follower.follow(layout("id", "a").text())).isEmpty();
    assertThat(follower.table().shape().columns()).hasSize(2);
    assertThat(follower.follow(layout("id", "a", "filled").text()))
        .contains("column filled was added with values");
  }

  @Test
  void aRowFromBeforeTheCopyAddedAColumnMeansANewCopy() throws IOException {
    assertThat(follower("{}", "id", "a").follow(layout("id").text()))
        .contains("column a was dropped or renamed");
  }

  @Test
  void aHistoryKeepsAColumnThatARowLacks() throws IOException {
    PluginTableDecoder follower = follower("{mode: history}", "id", "a", "b");
    String layout = layout("id", "b").text();

    assertThat(follower.follow(layout)).isEmpty();
    RowChange change =
        follower.decode(
            new LogEvent.Row(
                "id", 0, LogEvent.Operation.INSERT, layout, null, new Object[] {1, 2}));
    assertThat(follower.table().shape().columns())
        .map(Column::name)
        .containsExactly("id", "b", "a");
    assertThat(((RowChange.Insert) change).row()).containsExactly(1, 2, null);
  }

  @Test
  void aSurveyThatTheLogHasOvertakenChangesNothing() throws IOException {
    PluginTableDecoder follower = follower("{}", "id");
    follower.follow(layout("id", "a").text());
    follower.follow(layout("id", "a", "b").text());

    assertThat(follower.reconcile(table("id"))).isEmpty();
    assertThat(follower.reconcile(table("id", "a"))).isEmpty();
    assertThat(follower.table().shape().columns()).hasSize(3);
  }

  @Test
  void onlyATableThatNewFiltersLeaveOutLosesItsPlaceInTheLog() throws IOException {
    PluginTableDecoder follower = follower("{}", "id");

    assertThat(follower.notice(PluginTableDecoder.captured(List.of("other", "id")))).isEmpty();
    assertThat(follower.notice(PluginTableDecoder.captured(List.of("grid", "ids")))).isPresent();
  }

  private PluginTableDecoder follower(String rules, String... columns) throws IOException {
    Path file =
        Files.writeString(
            folder.resolve("icewake.yaml"),
            "{name: n, source: {plugin: p}, target: {warehouse: w}, tables: {s.t: " + rules + "}}");
    return new PluginTableDecoder(
        table(columns),
        TableMode.valueOf(
            SettingsFile.read(file, Map.of(), 1L << 32).table("s", "t").mode().name()));
  }

  private static SourceTable table(String... columns) {
    return new SourceTable(NAME, "id", layout(columns).shape(), layout(columns).text());
  }

  private static ConnectorSchema layout(String... columns) {
    return new ConnectorSchema(
        Stream.of(columns)
            .map(
                name ->
                    new ConnectorSchema.Field(
                        name.hashCode(), name, List.of("int"), name.equals("filled")))
            .toList(),
        List.of(0),
        "");
  }
}
