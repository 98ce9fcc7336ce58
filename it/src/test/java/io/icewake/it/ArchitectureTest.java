package io.icewake.it;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackage;
import static com.tngtech.archunit.core.domain.JavaModifier.PUBLIC;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.icewake.it.harness.TestHarness;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Maven keeps a module from using one that its POM does not name. These are the rules that it
 * cannot hold: those within a module, those about libraries that come in through another, and what
 * a POM may name.
 */
class ArchitectureTest {
  private static final String[] SOURCE_LIBRARIES = {
    "io.debezium..", "org.postgresql..", "org.mariadb..", "com.github.shyiko.."
  };

  /** The modules that each may use, beside those that they may. */
  private static final Map<String, List<String>> MODULES =
      Map.ofEntries(
          entry("config", List.of()),
          entry("delete-index", List.of()),
          entry("iceberg-writer", List.of("delete-index")),
          entry("source-api", List.of("config", "iceberg-writer")),
          entry("debezium-engine", List.of("source-api")),
          entry("source-postgres", List.of("debezium-engine")),
          entry("source-mysql", List.of("debezium-engine")),
          entry("debezium-events", List.of("source-api")),
          entry("source-debezium", List.of("debezium-events", "debezium-engine")),
          entry("table", List.of("source-api")),
          entry("engine", List.of("table")),
          entry("kafka-connect", List.of("table", "debezium-events")),
          entry("app", List.of("engine", "source-postgres", "source-mysql", "source-debezium")));

  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .importPaths(MODULES.keySet().stream().map(ArchitectureTest::classes).toList());

  @Test
  void aModuleUsesOnlyThoseBelowIt() {
    for (String module : MODULES.keySet()) {
      Set<String> others = new HashSet<>(MODULES.keySet());
      usableBy(module).forEach(others::remove);
      forbid(module, modules(others));
    }
  }

  @Test
  void theSettingsAndTheIndexKnowNoIcebergAndTheWriterNoKafka() {
    forbid("config", resideInAnyPackage("org.apache.."));
    forbid("delete-index", resideInAnyPackage("org.apache.."));
    forbid("iceberg-writer", resideInAnyPackage("org.apache.kafka.."));
  }

  /** The demo may start a PostgreSQL server, which is no part of the source. */
  @ParameterizedTest
  @ValueSource(strings = {"io.icewake.postgres..", "io.icewake.mysql..", "io.icewake.plugin.."})
  void onlyTheLaunchPackageAsksWhichSourceItHas(String source) {
    noClasses()
        .that()
        .resideOutsideOfPackages(source, "io.icewake.launch..")
        .should()
        .dependOnClassesThat(
            resideInAnyPackage(source).and(resideOutsideOfPackage("io.icewake.postgres.local")))
        .check(PRODUCT);
  }

  @Test
  void onlyASourceKnowsItsDriverAndDebezium() {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            "io.icewake.postgres..",
            "io.icewake.mysql..",
            "io.icewake.embedded..",
            "io.icewake.plugin.bridge")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(SOURCE_LIBRARIES)
        .check(PRODUCT);
  }

  @Test
  void theWritersApiNamesNoneOfItsOtherPackages() {
    List<String> api = List.of("io.icewake.writer", "io.icewake.writer.table");
    List<JavaMember> members =
        PRODUCT.stream()
            .filter(
                type -> api.contains(type.getPackageName()) && type.getModifiers().contains(PUBLIC))
            .flatMap(type -> type.getMembers().stream())
            .filter(member -> member.getModifiers().contains(PUBLIC))
            .toList();

    assertThat(members.stream().flatMap(member -> member.getAllInvolvedRawTypes().stream()))
        .map(JavaClass::getPackageName)
        .filteredOn(name -> name.startsWith("io.icewake.writer"))
        .isNotEmpty()
        .isSubsetOf(api);
  }

  @Test
  void noTwoTopLevelClassesShareASimpleName() {
    assertThat(PRODUCT.stream().filter(JavaClass::isTopLevelClass).map(JavaClass::getSimpleName))
        .filteredOn(name -> !name.equals("package-info"))
        .isNotEmpty()
        .doesNotHaveDuplicates();
  }

  @Test
  void packagesFormNoCycle() {
    slices().matching("io.icewake.(**)").should().beFreeOfCycles().check(PRODUCT);
  }

  @Test
  void everyPackageDeclaresItsNullness() {
    assertThat(PRODUCT.stream().map(JavaClass::getPackage).distinct())
        .isNotEmpty()
        .allMatch(found -> found.isAnnotatedWith(NullMarked.class), "is @NullMarked");
  }

  private static void forbid(String module, DescribedPredicate<JavaClass> targets) {
    noClasses().that(modules(Set.of(module))).should().dependOnClassesThat(targets).check(PRODUCT);
  }

  private static Stream<String> usableBy(String module) {
    return Stream.concat(
        Stream.of(module), MODULES.get(module).stream().flatMap(ArchitectureTest::usableBy));
  }

  private static DescribedPredicate<JavaClass> modules(Set<String> names) {
    List<Path> folders = names.stream().map(ArchitectureTest::classes).toList();
    return describe(
        "are in " + names,
        type ->
            type.getSource().stream()
                .map(source -> Path.of(source.getUri()))
                .anyMatch(file -> folders.stream().anyMatch(file::startsWith)));
  }

  private static Path classes(String module) {
    Path nested = TestHarness.CHECKOUT.resolve("cdc-ingest").resolve(module);
    return (Files.isDirectory(nested) ? nested : TestHarness.CHECKOUT.resolve(module))
        .resolve("target/classes");
  }
}
