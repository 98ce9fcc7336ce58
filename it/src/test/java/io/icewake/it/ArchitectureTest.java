package io.icewake.it;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.JavaModifier.PUBLIC;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.icewake.cli.Main;
import io.icewake.config.Settings;
import io.icewake.index.TableIndex;
import io.icewake.it.harness.TestHarness;
import io.icewake.writer.TableWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final String[] SOURCE_LIBRARIES = {
    "io.debezium..", "org.postgresql..", "org.mariadb..", "com.github.shyiko.."
  };
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .importUrls(
              Stream.of(Settings.class, TableIndex.class, TableWriter.class, Main.class)
                  .map(type -> type.getProtectionDomain().getCodeSource().getLocation())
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
  void thePipelineNeverAsksWhichDatabaseItHas() {
    noClasses()
        .that()
        .resideOutsideOfPackages("io.icewake.postgres..", "io.icewake.launch..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("io.icewake.postgres..")
        .check(PRODUCT);
    noClasses()
        .that()
        .resideOutsideOfPackages("io.icewake.mysql..", "io.icewake.launch..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("io.icewake.mysql..")
        .check(PRODUCT);
  }

  @Test
  void onlyASourceKnowsItsDriverAndDebezium() {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            "io.icewake.postgres..", "io.icewake.mysql..", "io.icewake.plugin.bridge")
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
  void thePipelineNeverAsksWhetherItHasAPlugin() {
    noClasses()
        .that()
        .resideOutsideOfPackages("io.icewake.plugin..", "io.icewake.launch..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("io.icewake.plugin..")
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
    Path sources = TestHarness.CHECKOUT.resolve(name).resolve("src/main/java");
    return describe(
        "are in " + name,
        type ->
            type.getPackageName().startsWith("io.icewake.")
                && Files.isDirectory(sources.resolve(type.getPackageName().replace('.', '/'))));
  }
}
