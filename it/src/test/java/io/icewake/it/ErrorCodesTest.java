package io.icewake.it;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaEnumConstant;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.icewake.failure.ErrorCode;
import io.icewake.it.harness.TestHarness;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds docs/errors.md to the enums of all modules. */
class ErrorCodesTest {
  /** A code with a cause and a fix, neither of them empty. */
  private static final Pattern ROW =
      Pattern.compile("(?m)^\\| `([A-Z0-9_]+)` \\| [^|\\n]+ \\| [^|\\n]+ \\|$");

  private static final List<String> CODES =
      new ClassFileImporter()
          .importPaths(classFolders()).stream()
              .filter(ErrorCodesTest::holdsCodes)
              .flatMap(type -> type.getEnumConstants().stream())
              .map(JavaEnumConstant::name)
              .toList();

  @Test
  void noCodeOccursTwice() {
    assertThat(CODES)
        .contains("SETTING_INVALID", "STALE_WRITER", "SOURCE_LOG_GAP", "INVALID_ARGUMENT")
        .doesNotHaveDuplicates();
  }

  @Test
  void theManualListsEachCodeOnceAndNoOther() throws IOException {
    String manual = Files.readString(TestHarness.CHECKOUT.resolve("docs/errors.md"));

    assertThat(ROW.matcher(manual).results().map(row -> row.group(1)))
        .containsExactlyInAnyOrderElementsOf(CODES);
  }

  /** The settings and the writer cannot see the interface, so their enums are known by name. */
  private static boolean holdsCodes(JavaClass type) {
    return type.isEnum()
        && (type.isAssignableTo(ErrorCode.class) || type.getSimpleName().endsWith("ErrorCode"));
  }

  private static List<Path> classFolders() {
    try (Stream<Path> top = Files.list(TestHarness.CHECKOUT);
        Stream<Path> nested = Files.list(TestHarness.CHECKOUT.resolve("cdc-ingest"))) {
      return Stream.concat(top, nested)
          .filter(module -> Files.isDirectory(module.resolve("src/main/java")))
          .map(module -> module.resolve("target/classes"))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
