package io.icewake.state;

import static io.icewake.testing.SampleState.NOW;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.ColumnRule;
import io.icewake.config.Settings;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Source;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.testing.SampleRow;
import io.icewake.testing.SampleSettings;
import io.icewake.testing.SampleState;
import io.icewake.text.Json;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TableRenamesTest {
  private static final Duration LONG = Duration.ofDays(1);

  private Settings written = settings("");
  private PipelineState state = mirroring("a");
  private Instant now = NOW;

  @Test
  void aSwapWinsTheNameFromAMirroredNewcomerThatIsListedFirst() {
    state = mirroring("a_new", "a");
    poll(Map.of("a", "a_old"), "a_new", "a_old");
    poll(Map.of("a_new", "a"), "a", "a_old");

    assertThat(mirrors()).isEqualTo(Map.of("a", "a", "a_new", "a_new"));
    assertThat(entry("a").published().through()).isNull();
  }

  @Test
  void aTableThatReturnsToItsNameIsNotCopied() {
    poll(Map.of("a", "b"), "b");
    poll(Map.of("b", "a"), "a");

    assertThat(entry("a").rename()).isNull();
    assertThat(entry("a").published().through()).isNotNull();
  }

  @Test
  void aLaterNameIsSwappedTooAndTheEarlierOnesStay() {
    poll(Map.of("a", "b"), "b");
    now = now.plus(LONG);
    poll(Map.of("b", "b_old"), "a", "b_old");
    poll(Map.of(), "a", "b", "b_old");
    poll(Map.of(), "a", "b", "b_old");

    assertThat(mirrors()).isEqualTo(Map.of("a", "b"));
    assertThat(entry("b").rename().earlier()).containsExactly(name("a"));
  }

  @Test
  void aSecondRenameDoesNotHandTheMirrorToATableThatCameLate() {
    poll(Map.of("a", "b"), "b");
    now = now.plus(LONG);
    poll(Map.of("b", "c"), "a", "c");
    poll(Map.of(), "a", "c");

    assertThat(mirrors()).isEqualTo(Map.of("a", "c"));
  }

  @Test
  void aSwapMayMoveTheOldTableTwice() {
    poll(Map.of("a", "b"), "b");
    poll(Map.of("b", "c"), "c");
    poll(Map.of(), "a", "c");

    assertThat(mirrors()).isEqualTo(Map.of("a", "a"));
  }

  @Test
  void aTableThatWasGivenANameIsNotSwapped() {
    poll(Map.of("a", "b"), "b");
    written = settings("public.b: {name: b}");
    poll(Map.of(), "a", "b");

    assertThat(entry("b").rename().earlier()).containsExactly(name("a"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          public.b: {columns: {ssn: drop}}                                   | a
          public.a: {columns: {ssn: drop}}, public.b: {columns: {ssn: keep}} | a
          public.a: {columns: {ssn: drop}}, public.b: {columns: {ssn: drop}} | b
          public.a: {columns: {ssn: drop}}                                   | b
          """)
  void aRenameIsFollowedOnlyIfTheSameColumnsAreHidden(String rules, String mirrored) {
    written = settings(rules);
    poll(Map.of("a", "b"), "b");

    assertThat(mirrors()).isEqualTo(Map.of("a", mirrored));
  }

  @Test
  void theEarlierNamesOfATableWithNoEntryAreStoredAndStillApply() {
    written = settings("public.a: {columns: {ssn: drop}}");
    poll(Map.of("a", "b"), "b");
    String json =
        "{\"tables\": [], \"requests\": [], \"warnings\": [], \"renamedTables\": %s}"
            .formatted(Json.write(TableRenames.all(state)));

    PipelineState read = Json.read(json, PipelineState.class, "it");

    assertThat(TableRenames.settings(written, StatePatch.head(read)).table("public", "b").columns())
        .containsEntry("ssn", ColumnRule.DROP);
  }

  /** Follows what a source with these tables has renamed. */
  private void poll(Map<String, String> renames, String... present) {
    Source source =
        (Source)
            Proxy.newProxyInstance(
                Source.class.getClassLoader(),
                new Class<?>[] {Source.class},
                (proxy, method, arguments) ->
                    method.getName().equals("renamedTo")
                        ? Optional.ofNullable(renames.get(((TableName) arguments[0]).table()))
                            .map(TableRenamesTest::name)
                        : null);
    TableShape shape =
        new TableShape(List.of(new Column(1, "id", Types.LongType.get())), List.of(0));
    List<SourceTable> tables =
        Stream.of(present)
            .map(table -> new SourceTable(name(table), table, shape, new SampleRow.Version(0)))
            .toList();
    DiscoveredTables found = new DiscoveredTables(tables, Map.of(), List.of(), Map.of());
    List<TableCheckpoint> entries = state.tables().stream().map(TableRenamesTest::withId).toList();
    state =
        TableRenames.apply(state, TableRenames.find(written, entries, found, source, now), null);
  }

  /** By each Iceberg table, the table that it mirrors. */
  private Map<String, String> mirrors() {
    Map<String, String> mirrors = new HashMap<>();
    state.tables().forEach(table -> mirrors.put(table.identifier().name(), table.source().table()));
    return mirrors;
  }

  private TableCheckpoint entry(String table) {
    return state.table(name(table)).orElseThrow();
  }

  private static TableCheckpoint withId(TableCheckpoint table) {
    return Json.read(
        "{\"sourceId\": \"1\", " + Json.write(table).substring(1), TableCheckpoint.class, "it");
  }

  private static PipelineState mirroring(String... tables) {
    return SampleState.running(
        Stream.of(tables)
            .map(table -> SampleState.table(table, Phase.STREAMING, 0, 0, ""))
            .toList());
  }

  private static Settings settings(String rules) {
    return SampleSettings.of("", "tables: {" + rules + "}");
  }

  private static TableName name(String table) {
    return new TableName("public", table);
  }
}
