package io.icewake.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;

class KeyCheckTest {
  private static final TableName TABLE = new TableName("s", "t");
  private static final Optional<String> NO_INDEX = Optional.of("no index");

  @Test
  void anEmptySettingPassesAndSoDoesOneWithoutFault() {
    assertThat(cause(NO_INDEX)).isEmpty();
    assertThat(cause(Optional.empty(), "a", "b")).isEmpty();
  }

  @Test
  void aRepeatedColumnIsNamedBeforeAFaultyOneAndThatBeforeTheIndex() {
    assertThat(cause(NO_INDEX, "n", "n"))
        .contains("The key setting [n, n] of s.t cannot be used: it names a column twice.");
    assertThat(cause(NO_INDEX, "a", "n"))
        .contains("The key setting [a, n] of s.t cannot be used: n may be null.");
    assertThat(cause(NO_INDEX, "a"))
        .contains("The key setting [a] of s.t cannot be used: no index.");
  }

  @Test
  void onlyAColumnOfTheKeyCanBeMissingFromIt() {
    Column value = new Column(1, "value", Types.LongType.get());
    Column id = new Column(2, "id", Types.LongType.get());
    TableShape shape = new TableShape(List.of(value, id), List.of(1));

    assertThat(KeyCheck.missingColumn(shape, value::equals)).isEmpty();
    assertThat(KeyCheck.missingColumn(shape, column -> true)).contains(id);
  }

  private static Optional<String> cause(Optional<String> indexFault, String... key) {
    return KeyCheck.ofSetting(
            TABLE,
            List.of(key),
            column -> column.equals("n") ? Optional.of("n may be null") : Optional.empty(),
            indexFault)
        .map(finding -> finding.problem().cause());
  }
}
