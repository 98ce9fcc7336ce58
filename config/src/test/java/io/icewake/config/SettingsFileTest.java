package io.icewake.config;

import static io.icewake.config.Samples.HEAP;
import static io.icewake.config.Samples.MINIMAL;
import static io.icewake.config.Samples.faults;
import static io.icewake.config.Samples.parse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsFileTest {
  private static final String PLAIN = MINIMAL + "tables:\n  public.größe:\n    key: [id]\n";

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
  void everyUnicodeEncodingReadsAlikeWithItsMark(String encoding) throws IOException {
    Settings expected = SettingsFile.parse(PLAIN, folder, Map.of(), HEAP);
    String windows = PLAIN.replace("\n", "\r\n");

    assertThat(read(windows, "UTF-8")).isEqualTo(expected);
    assertThat(read("\uFEFF" + windows, encoding)).isEqualTo(expected);
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"})
  void aWideEncodingWithoutItsMarkIsRefusedWithTheFix(String encoding) {
    assertThatThrownBy(() -> read(PLAIN, encoding)).hasMessageEndingWith("the file as UTF-8.");
    assertThatThrownBy(() -> read(MINIMAL, encoding)).hasMessageEndingWith("the file as UTF-8.");
  }

  @ParameterizedTest
  @ValueSource(strings = {PLAIN, "# Größe\n" + MINIMAL})
  void aLegacyEncodingIsRefusedWithTheFix(String text) {
    assertThatThrownBy(() -> read(text, "windows-1252"))
        .hasMessageContainingAll("shop.yaml: ", "Save the file as UTF-8")
        .isInstanceOfSatisfying(
            SettingsException.class,
            e ->
                assertThat(e.errors().get(0).code())
                    .isEqualTo(SettingsErrorCode.SETTINGS_ENCODING));
  }

  @Test
  void aMissingFileAndAFolderAreExplained() {
    assertThatThrownBy(() -> SettingsFile.read(folder.resolve("no.yaml"), Map.of(), HEAP))
        .isInstanceOf(SettingsException.class)
        .hasMessageContainingAll("no.yaml", "icewake init");
    assertThatThrownBy(() -> SettingsFile.read(folder, Map.of(), HEAP))
        .hasMessageContaining("is a folder");
  }

  @Test
  void jsonWithTabsAndCommentLinesIsRead() {
    String json =
        """
        // Saved by an editor: with comments
        \t{
        \t// "name": "other",
        \t"$schema":\t"settings.schema.json",
        \t"source": {
        \t\t"url":"postgresql:\\/\\/cdc@db\\/shop", "slot": null
        \t},
        \t"target": {"warehouse": "lake"},
        \t"tables": {"public.gr\\u00f6\\u00dfe": {"key": ["id"]}}
        }
        """;

    assertThat(parse(json)).isEqualTo(parse(PLAIN));
  }

  @Test
  void whiteSpaceAndMarkersThatMeanNothingAreIgnored() {
    assertThat(parse(PLAIN.replace(": ", ":\t").replace("\n", "\t# 😀\t\n\t\n")))
        .isEqualTo(parse(PLAIN));
    assertThat(parse(PLAIN.replace(' ', '\u00a0').replace("\n", "\u00a0\n")))
        .isEqualTo(parse(PLAIN));
    assertThat(parse(PLAIN.replace('\n', '\r') + "\u001a")).isEqualTo(parse(PLAIN));
    assertThat(parse("---\n" + PLAIN + "commit:\n---\n")).isEqualTo(parse(PLAIN));
  }

  @Test
  void whiteSpaceThatWouldChangeTheMeaningIsNamed() {
    assertThat(faults(MINIMAL + "commit:\n\tinterval: 5s"))
        .singleElement()
        .asString()
        .contains(":4: ", "tab");
    assertThat(faults(MINIMAL + "commit:\n  buffer: 1g\n\tinterval: 5s"))
        .singleElement()
        .asString()
        .contains(":5: ", "tab");
    assertThat(faults(MINIMAL + "hash-secret: 'a\tb'"))
        .singleElement()
        .asString()
        .contains(":3: ", "holds a tab");
    assertThat(faults(MINIMAL + "commit:\n\u200b interval: 5s"))
        .singleElement()
        .asString()
        .contains(":4: ", "U+200B");
  }

  @Test
  void whatLooksLikeANumberOrASwitchStaysText() {
    Settings settings =
        parse(MINIMAL + "name: 007\nhash-secret: 1.10\ntables: {a.b: {key: [no, 1e3, 'null']}}");

    assertThat(settings.name()).isEqualTo("007");
    assertThat(settings.hashSecret()).contains(new Secret("1.10"));
    assertThat(settings.table("a", "b").key()).containsExactly("no", "1e3", "null");
  }

  @ParameterizedTest
  @CsvSource({
    "10 s,10000",
    "10\u00a0S,10000",
    "500ms,500",
    "1.5 Minutes,90000",
    "1h 30m,5400000",
    "PT2S,2000",
    "1d,86400000"
  })
  void durationsAreReadAsPeopleWriteThem(String written, long millis) {
    assertThat(parse(MINIMAL + "commit:\n  interval: " + written).commit().interval())
        .hasMillis(millis);
  }

  @ParameterizedTest
  @CsvSource({
    "1gb,1073741824",
    "1 GiB,1073741824",
    "1.5M,1572864",
    "64kb,65536",
    "2Mi,2097152",
    "70000 bytes,70000"
  })
  void sizesAreReadAsPeopleWriteThem(String written, long bytes) {
    assertThat(parse(MINIMAL + "index:\n  memory: " + written).index().memoryBytes())
        .isEqualTo(bytes);
  }

  @Test
  void choicesAndSwitchesAreReadInAnyCase() {
    Settings settings =
        parse(
            MINIMAL
                + "index: {deletes: Mixed}\nmaintenance: {enabled: No}\ntables: {a.b: {mode: SOFT_DELETE}}");

    assertThat(settings.index().deletes()).isEqualTo(DeleteMode.MIXED);
    assertThat(settings.maintenance().enabled()).isFalse();
    assertThat(settings.table("a", "b").mode()).isEqualTo(ReplicationMode.SOFT_DELETE);
  }

  @Test
  void variablesHaveDefaultsAndAnEscape() {
    String text =
        MINIMAL
            + "# ${UNSET}\ntables: {${A}.b: {name: '${UNSET:-x_{table}}', key: [${A}, ${EMPTY:-b}, $${A}, $A$$]}}";
    TableSettings table = parse(text, Map.of("A", "a", "EMPTY", "")).table("a", "b");

    assertThat(table.key()).containsExactly("a", "b", "${A}", "$A$$");
    assertThat(table.name()).isEqualTo("x_b");
  }

  @Test
  void aVariableIsNeverTakenForYamlOrForAnotherVariable() {
    String value = "x\"'}\nname: other # ${B} $1 \\";
    Settings settings = parse(MINIMAL + "hash-secret: ${A}", Map.of("A", value));

    assertThat(settings.hashSecret()).contains(new Secret(value));
    assertThat(settings.name()).isEqualTo("shop");
  }

  @Test
  void aFileMayHaveOneMebibyteAndNoMore() throws IOException {
    String largest = MINIMAL + "#".repeat((1 << 20) - MINIMAL.length());

    assertThat(read(largest, "UTF-8").name()).isEqualTo("shop");
    assertThatThrownBy(() -> read(largest + "#", "UTF-8")).hasMessageContaining("over 1 MiB");
    assertThat(faults(largest + "#")).singleElement().asString().contains("over 1 MiB");
  }

  @Test
  void nestingAliasesAndVariablesAreBounded() {
    StringBuilder laughs = new StringBuilder("a0: &a0 [x, x]\n");
    for (int level = 1; level < 60; level++) {
      laughs.append("a%d: &a%1$d [*a%d, *a%2$d]\n".formatted(level, level - 1));
    }

    assertThat(faults("[".repeat(100_000))).singleElement().asString().contains("nested over 20");
    assertThat(faults(laughs.toString())).singleElement().asString().contains("Aliases expand");
    assertThat(faults("a: &a [*a]")).singleElement().asString().contains("no anchor");
    assertThatThrownBy(
            () -> parse(MINIMAL + "name: " + "${A}".repeat(5000), Map.of("A", "x".repeat(1000))))
        .hasMessageContaining("Variables expand");
  }

  @ParameterizedTest
  @ValueSource(strings = {"x", "{a}", "\"\"", "1s", "/", "@", "(", "${A:-"})
  void aVeryLongValueIsRefusedWithoutOverflowingTheStack(String unit) {
    String value = unit.repeat(20_000);
    String text =
        """
        source: {url: 'postgres://%s'}
        target: {warehouse: 's3://%1$s'}
        commit: {interval: '%1$s'}
        hash-secret: '${A:-%1$s}'
        tables: {a.b: {partition-by: 'day("%1$s")'}}
        """
            .formatted(value);

    assertThat(faults(text)).isNotEmpty().allMatch(fault -> fault.length() < 300);
  }

  private Settings read(String text, String encoding) throws IOException {
    Path file = Files.write(folder.resolve("shop.yaml"), text.getBytes(Charset.forName(encoding)));
    return SettingsFile.read(file, Map.of(), HEAP);
  }
}
