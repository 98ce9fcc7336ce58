package io.icewake.cli;

import static io.icewake.failure.StandardErrorCode.TABLE_UNSUPPORTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.DatabaseUrl;
import io.icewake.config.Secret;
import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.config.SourceReader;
import io.icewake.config.SourceSettings;
import io.icewake.source.DiscoveredTables;
import io.icewake.source.Finding;
import io.icewake.source.TableName;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StarterFileTest {
  private static final DiscoveredTables EMPTY =
      new DiscoveredTables(List.of(), Map.of(), List.of(), Map.of());

  @ParameterizedTest
  @ValueSource(
      strings = {
        "postgres://cdc:s3cret@db/shop",
        "jdbc:postgresql://[::1]:6432/shop?user=cdc&password=s3cret",
        "postgresql://a%40b:s3cret@p%ss#\"${@db/my%20sh%C3%B6p%2F$%7Bx%7D",
        "postgresql://cdc@db/shop?sslpassword=s3cret%26&sslrootcert=/a%20b/ca.pem&options=-c%20a%3Db",
        "postgresql://db/shop?password=s3cret",
        "mongodb://cdc:s3cret%40@a,b:1/?replicaSet=rs0&appName=a%40b%3B",
        "mongodb+srv://c.example.com/shop?authMechanismProperties=AWS_SESSION_TOKEN:s3cret",
        "jdbc:sqlserver://db\\SALES;databaseName=my shop;user=a@b;password={s3cret;}}};encrypt=true",
        "sqlserver://db:1;database=shop;keyVaultProviderClientKey=s3cret;applicationName={a;@&b}",
        "jdbc:oracle:thin:c##cdc/\"s3cret@\"@tcps://db:2484/cdb.example.com?pdb=SHOP",
        "jdbc:oracle:thin:cdc/s3cret@db:1521:ORCL"
      })
  void theFileNamesTheSameDatabaseAndHoldsNoSecret(String text) {
    DatabaseUrl url = DatabaseUrl.parse(text);
    StarterFile starter = new StarterFile(url, SourceReader.NATIVE, "./w #${1}", Map.of());

    assertThat(starter.text("shop", EMPTY)).doesNotContain("s3cret");
    assertThat(starter.variablesToSet()).hasSize(1);
    assertThat(read(starter, EMPTY).source().location().databaseUrl()).contains(url);
    assertThat(read(starter, EMPTY).target().warehouse()).isEqualTo("file:/w #${1}");
  }

  @Test
  void theFileHasTheReaderThatWasAskedFor() {
    for (SourceReader reader : SourceReader.values()) {
      StarterFile starter =
          new StarterFile(DatabaseUrl.parse("mysql://db/shop"), reader, "w", Map.of());

      assertThat(read(starter, EMPTY).source().reader()).isEqualTo(reader);
      assertThat(
              SettingsFile.parse(starter.draft(), Path.of("/"), Map.of(), 1L << 32)
                  .source()
                  .reader())
          .isEqualTo(reader);
    }
  }

  @Test
  void aFileForMongoDbSpeaksOfCollectionsAndTakesNoPasswordWithoutAUser() {
    StarterFile starter =
        new StarterFile(
            DatabaseUrl.parse("mongodb://db/crm"),
            SourceReader.NATIVE,
            "w",
            Map.of("DB_PASSWORD", "x"));

    assertThat(starter.text("crm", EMPTY))
        .contains(
            "\"mongodb://db:27017/crm\"", "database.collection", "0 collections", "crm.orders")
        .doesNotContain("public", "schema", "DB_PASSWORD", "makes at the source");
  }

  @Test
  void aVariableInTheUrlIsKept() {
    StarterFile starter =
        new StarterFile(
            DatabaseUrl.parse("postgresql://cdc:${MINE}@db/shop"),
            SourceReader.NATIVE,
            "w",
            Map.of("MINE", "s3cret"));

    assertThat(starter.text("shop", EMPTY)).contains("cdc:${MINE}@");
    assertThat(starter.variablesToSet()).isEmpty();
    assertThat(read(starter, EMPTY).source().url().password()).contains(new Secret("s3cret"));
  }

  @Test
  void excludesExactlyTheTablesThatWouldStopTheStart() {
    TableName odd = new TableName("public", "a*\"\\\n\u2028${x}: #");
    Finding fault = Finding.error(TABLE_UNSUPPORTED, odd + " collides.", "").on(odd);
    StarterFile starter =
        new StarterFile(
            DatabaseUrl.parse("postgresql://db/shop"), SourceReader.NATIVE, "w", Map.of());

    SourceSettings source =
        read(starter, new DiscoveredTables(List.of(), Map.of(odd, fault), List.of(), Map.of()))
            .source();

    assertThat(source.includes("public", odd.table())).isFalse();
    assertThat(source.includes("public", odd.table().replace('*', 'b'))).isTrue();
  }

  private static Settings read(StarterFile starter, DiscoveredTables inventory) {
    return SettingsFile.parse(
        starter.text("shop", inventory), Path.of("/"), starter.environment(), 1L << 32);
  }
}
