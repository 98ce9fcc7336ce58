package io.icewake.it;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.icewake.it.rig.Rig;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final String[] SOURCE_LIBRARIES = {"io.debezium..", "org.postgresql.."};
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .importPaths(
              Stream.of("config", "delete-index", "iceberg-writer", "cdc-ingest")
                  .map(ArchitectureTest::classesOf)
                  .toList());

  @Test
  void theSettingsKnowNoOtherModule() {
    forbid(
        "config",
        module("delete-index")
            .or(module("iceberg-writer"))
            .or(module("cdc-ingest"))
            .or(resideInAnyPackage("org.apache.."))
            .or(resideInAnyPackage(SOURCE_LIBRARIES)));
  }

  @Test
  void theIndexKnowsNoOtherModuleAndNeitherIcebergNorDebezium() {
    forbid(
        "delete-index",
        module("config")
            .or(module("iceberg-writer"))
            .or(module("cdc-ingest"))
            .or(resideInAnyPackage("org.apache.."))
            .or(resideInAnyPackage(SOURCE_LIBRARIES)));
  }

  @Test
  void theWriterKnowsTheIndexButNoSettingsAndNoSource() {
    forbid(
        "iceberg-writer",
        module("config")
            .or(module("cdc-ingest"))
            .or(resideInAnyPackage("org.apache.kafka.."))
            .or(resideInAnyPackage(SOURCE_LIBRARIES)));
  }

  @Test
  void onlyTheCommandsChooseADatabase() {
    noClasses()
        .that()
        .resideOutsideOfPackages("io.icewake.postgres..", "io.icewake.cli..", "io.icewake.demo..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("io.icewake.postgres..")
        .check(PRODUCT);
  }

  @Test
  void onlyASourceKnowsItsDriverAndDebezium() {
    noClasses()
        .that()
        .resideOutsideOfPackage("io.icewake.postgres..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(SOURCE_LIBRARIES)
        .check(PRODUCT);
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
    noClasses().that(module(module)).should().dependOnClassesThat(targets).check(PRODUCT);
  }

  private static DescribedPredicate<JavaClass> module(String name) {
    String folder = classesOf(name).toUri().getPath();
    return describe(
        "are in " + name,
        type ->
            type.getSource()
                .map(source -> source.getUri().getPath())
                .filter(path -> path.startsWith(folder))
                .isPresent());
  }

  private static Path classesOf(String module) {
    return Rig.CHECKOUT.resolve(module).resolve("target/classes");
  }
}
