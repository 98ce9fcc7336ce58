package io.icewake.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.failure.StandardErrorCode;
import io.icewake.rows.ColumnDecision;
import io.icewake.rows.ColumnDecisions;
import io.icewake.rows.DecidedTable;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.SourceTable;
import io.icewake.source.TableName;
import io.icewake.state.Approvals;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.testing.SampleRow;
import io.icewake.testing.SampleSettings;
import io.icewake.testing.SampleState;
import io.icewake.text.Json;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TableApprovalsTest {
  private static final String RULES = "public.people: {columns: {ssn: drop}}";
  private static final SourceTable PEOPLE = table("people", "1", "id", "ssn", "name");

  private TableApprovals approvals = approvals(RULES, PipelineState.EMPTY);

  @BeforeEach
  void runForTheFirstTime() {
    assertThat(heldBack(PEOPLE, table("other", "2", "id", "ssn"))).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "persons, 1, id tax_id",
    "old, 3, name id ssn",
    "tax, 3, id ssn",
    "_people_new, 3, id ssn name born",
    "_people_gho, 3, id tax_id name",
    "people_2030, 3, id ssn name",
    "unlike, 3, key value"
  })
  void everyLaterTableIsHeldBackAlsoAfterARestart(String name, String id, String columns) {
    SourceTable later = table(name, id, columns.split(" "));
    assertThat(heldBack(later))
        .singleElement()
        .asString()
        .startsWith("public." + name + " is held back");

    restart(RULES);
    assertThat(heldBack(later)).hasSize(1);
  }

  @Test
  void aPipelineThatHidesNothingHoldsNothingBackAndStoresNothing() {
    restart("public.people: {columns: {ssn: keep}}");

    assertThat(heldBack(PEOPLE, table("tax", "3", "id", "ssn"))).isEmpty();
    assertThat(approvals.stored()).isEqualTo(Approvals.NONE);
  }

  @Test
  void aTableThatWasOnlyLockedAtTheFirstRunIsApproved() {
    SourceTable twin = table("twin", "2", "id", "ssn", "name");
    approvals = approvals(RULES, PipelineState.EMPTY);
    approvals.review(
        new DiscoveredTables(
            List.of(PEOPLE),
            Map.of(twin.name(), Finding.pending(twin.name(), "Locked.")),
            List.of(),
            Map.of()));
    restart(RULES);

    assertThat(heldBack(PEOPLE, twin)).isEmpty();
  }

  @Test
  void theNameOfATableThatTheFirstRunCouldNotMirrorApprovesNothing() {
    SourceTable successor = table("refused", "2", "id", "ssn", "name");
    Finding refusal =
        Finding.warning(StandardErrorCode.TABLE_KEY_UNUSABLE, "No key.", "Add one.")
            .on(successor.name());
    approvals = approvals(RULES, PipelineState.EMPTY);
    approvals.review(
        new DiscoveredTables(
            List.of(PEOPLE), Map.of(successor.name(), refusal), List.of(), Map.of()));
    restart(RULES);

    assertThat(heldBack(PEOPLE, successor)).hasSize(1);
  }

  @Test
  void theNameOfATableThatLeftNoMirrorApprovesNothing() {
    heldBack(PEOPLE);

    assertThat(heldBack(PEOPLE, table("other", "3", "id", "ssn", "name"))).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "public.early: {columns: {}}",
        "public.early: {columns: {ssn: hash}}",
        "'*.e*': {columns: {'*': keep}}"
      })
  void admittingOneTableAdmitsNoOther(String entry) {
    restart(RULES + ", " + entry);

    assertThat(heldBack(PEOPLE, table("early", "3", "id", "ssn"), table("late", "4", "id", "ssn")))
        .singleElement()
        .asString()
        .startsWith("public.late ");
  }

  @Test
  void aRenamedTableThatIsAdmittedStillHoldsWhatWasHiddenUnderItsOldName() {
    SourceTable[] tables = {
      table("people", "3", "id", "ssn"), table("persons", "1", "id", "tax_id", "name")
    };
    assertThat(heldBack(tables)).singleElement().asString().containsPattern("tax_id.?: drop");

    restart(RULES + ", public.persons: {columns: {}}");
    assertThat(heldBack(tables)).isEmpty();
    assertThat(heldColumns("persons")).containsExactly("tax_id");
  }

  @Test
  void swappingNamesWithAnApprovedTableExposesNothing() {
    heldBack(table("other", "1", "id", "ssn", "name"), table("people", "2", "id", "ssn"));

    assertThat(heldColumns("other")).containsExactly("ssn", "name");
  }

  @Test
  void aTableWithNoRulesKeepsItsColumnsInTheStateUntilItStreams() {
    SourceTable other = table("other", "2", "id", "ssn");
    restart(RULES);
    heldBack(PEOPLE, other);
    ColumnDecisions columns = approvals.find(other.name()).columns();
    assertThat(columns.columns()).map(ColumnDecision::name).containsExactly("id", "ssn");

    approvals.decided(other.name(), new DecidedTable(other, columns), true);
    heldBack(PEOPLE, other);
    assertThat(approvals.find(other.name()).columns()).isNull();
  }

  @Test
  void aTableThatIsReplacedBeforeItsFirstCopyKeepsItsApprovalsByName() {
    heldBack(PEOPLE, table("other", "3", "id", "tax_id"));

    assertThat(heldColumns("other")).containsExactly("tax_id");
  }

  @Test
  void aFirstRuleApprovesWhatIsMirroredAndIsRefusedIfItMatchesNoColumn() {
    PipelineState state =
        SampleState.running(
            List.of(SampleState.table("people", TableCheckpoint.Phase.STREAMING, 0, 0, "")));
    approvals = approvals(RULES, state);
    assertThat(heldBack(PEOPLE, table("tax", "3", "id"))).hasSize(1);
    assertThat(review(table("people", "1", "id", "name")).findings()).isEmpty();

    approvals = approvals(RULES.replace("ssn", "snn"), state);
    assertThat(review(PEOPLE).findings())
        .singleElement()
        .extracting(Finding::severity)
        .isEqualTo(Finding.Severity.ERROR);
  }

  private List<String> heldColumns(String table) {
    return approvals.find(new TableName("public", table)).heldBack().stream()
        .map(ColumnDecision::name)
        .toList();
  }

  private void restart(String rules) {
    String json =
        "{'position': 'P', 'tables': [], 'requests': [], 'warnings': [], 'approvals': "
                .replace('\'', '"')
            + Json.write(approvals.stored())
            + "}";
    approvals = approvals(rules, Json.read(json, PipelineState.class, "it"));
  }

  private List<String> heldBack(SourceTable... tables) {
    DiscoveredTables reviewed = review(tables);
    assertThat(reviewed.tables()).hasSize(tables.length - reviewed.leftOut().size());
    return reviewed.leftOut().values().stream().map(Finding::advice).toList();
  }

  private DiscoveredTables review(SourceTable... tables) {
    return approvals.review(new DiscoveredTables(List.of(tables), Map.of(), List.of(), Map.of()));
  }

  private static TableApprovals approvals(String rules, PipelineState state) {
    return new TableApprovals(
        SampleSettings.of("", "hash-secret: s\ntables: {" + rules + "}"), state);
  }

  private static SourceTable table(String name, String id, String... columns) {
    List<Column> all =
        IntStream.range(0, columns.length)
            .mapToObj(at -> new Column(at + 1, columns[at], Types.StringType.get()))
            .toList();
    return new SourceTable(
        new TableName("public", name),
        id,
        new TableShape(all, List.of(0)),
        new SampleRow.Version(0));
  }
}
