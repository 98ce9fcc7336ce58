package io.icewake.config;

import static io.icewake.config.Samples.faults;
import static io.icewake.config.Samples.parse;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class PluginFolderTest {
  private static final String REST = "target: {warehouse: lake, namespace: '{database}'}\n";

  @Test
  void aPluginTakesThePlaceOfTheUrl() {
    Settings settings = parse("name: shop\nsource: {plugin: ./x/../p, connector: a.B}\n" + REST);

    assertThat(settings.source().location())
        .isEqualTo(
            new PluginFolder(Samples.FOLDER.resolve("p"), Optional.of("a.B"), Optional.empty()));
    assertThat(settings.table("crm", "t").namespace()).containsExactly("crm");
  }

  @Test
  void aTildeIsTheHomeFolderAsInTheWarehouse() {
    assertThat(parse("name: shop\nsource: {plugin: '~'}\n" + REST).source().location())
        .isEqualTo(new PluginFolder(Path.of("/home/me"), Optional.empty(), Optional.empty()));
  }

  @Test
  void eachFaultOfAPluginNamesItsFix() {
    assertThat(
            String.join(
                "\n",
                faults("source: {plugin: p, url: 'mysql://db/shop', connector: a b}\n" + REST)))
        .contains("cannot go with source.url", "is not a class", "name is required");
    assertThat(faults("source: {url: 'postgresql://db/shop', connector: a.B}\n" + REST))
        .singleElement()
        .asString()
        .contains("Set source.plugin too");
  }

  @Test
  void aConnectorsSecretsAreMaskedWhereverItsSettingsHaveThem() {
    SourceSettings source =
        parse(
                """
                name: shop
                source:
                  plugin: p
                  debezium:
                    database.password: one1
                    mongodb.connection.string: mongodb://cdc:two2@db/?tlsCertificateKeyFilePassword=three3&x=y
                    database.url: jdbc:oracle:thin:cdc/four4@db
                """
                    + REST)
            .source();

    assertThat(source.mask("cdc one1 two2 three3 four4 db")).isEqualTo("cdc *** *** *** *** db");
    assertThat(source.toString()).doesNotContain("one1", "two2");
  }
}
