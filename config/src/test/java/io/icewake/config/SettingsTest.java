package io.icewake.config;

import static io.icewake.config.Samples.FOLDER;
import static io.icewake.config.Samples.MINIMAL;
import static io.icewake.config.Samples.faults;
import static io.icewake.config.Samples.parse;
import static io.icewake.config.Samples.withUrl;
import static io.icewake.config.Samples.withWarehouse;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsTest {
  private static final String EVERY_KEY =
      """
      name: Big-Shop
      source:
        url: mysql://cdc:hunter2@db/shop?sslpassword=hunter2
        include: shop.*
        exclude: [shop.tmp_?]
        publication: Their Publication
        slot: theirs
        debezium: {database.ssl.keystore.password: hunter2}
        on-bad-value: stop
        copy-threads: 7
        copy-rate: 50MiB/s
      target:
        warehouse: s3://lake/shop/
        catalog: {type: REST, token: hunter2, s3: {path-style-access: true}}
        namespace: "lake.{name}"
        format-version: 3
      commit: {interval: 1m, buffer: 32MiB}
      index: {deletes: position, memory: 64KiB}
      maintenance: {enabled: false, keep-snapshots: 2h, max-snapshots: 9, keep-for-consumers: 5d}
      http: {listen: "0.0.0.0:80", token: hunter2, hosts: Lake.example}
      audit: {every: off, duty: 0.5%}
      retry: {give-up-after: 1h}
      hash-secret: hunter2
      tables:
        shop.orders:
          name: sales.all
          mode: history
          on-partition-drop: keep
          key: id
          partition-by: day(at)
          columns: {ssn: drop, email: hash}
          properties: {write.parquet.compression-level: 03}
      """;

  @Test
  void everyDefaultIsPinned() {
    Settings settings = parse(MINIMAL);

    assertThat(settings)
        .isEqualTo(
            new Settings(
                "shop",
                new SourceSettings(
                    new SourceUrl(
                        SourceUrl.Kind.POSTGRESQL,
                        "db",
                        5432,
                        "shop",
                        Optional.of("cdc"),
                        Optional.empty(),
                        Map.of()),
                    SourceReader.NATIVE,
                    List.of(new Glob("*")),
                    List.of(),
                    "icewake_shop",
                    "icewake_shop",
                    Map.of(),
                    OnBadValue.RECORD,
                    Math.min(Runtime.getRuntime().availableProcessors(), 4),
                    OptionalLong.empty()),
                new TargetSettings("file:/etc/icewake/lake", Map.of(), "{schema}", 2),
                new CommitSettings(Duration.ofSeconds(10), 256L << 20),
                new IndexSettings(DeleteMode.ADAPTIVE, 1L << 30),
                new MaintenanceSettings(true, Duration.ofDays(1), 200, Duration.ofDays(2)),
                new HttpSettings(
                    Optional.of(InetSocketAddress.createUnresolved("127.0.0.1", 8181)),
                    Optional.empty(),
                    List.of()),
                new RetrySettings(Duration.ofMinutes(10), Duration.ofHours(6), 4L << 30),
                new AuditSettings(Optional.of(Duration.ofDays(1)), 0.02),
                List.of(),
                Optional.empty()));
    assertThat(settings.table("public", "t"))
        .isEqualTo(
            new TableSettings(
                List.of("public"),
                "t",
                ReplicationMode.MIRROR,
                List.of(),
                List.of(),
                Map.of(),
                Map.of(),
                OnPartitionDrop.DELETE));
  }

  @Test
  void everyKeyTakesEffect() {
    Optional<Secret> secret = Optional.of(new Secret("hunter2"));

    assertThat(parse(EVERY_KEY))
        .isEqualTo(
            new Settings(
                "big_shop",
                new SourceSettings(
                    new SourceUrl(
                        SourceUrl.Kind.MYSQL,
                        "db",
                        3306,
                        "shop",
                        Optional.of("cdc"),
                        secret,
                        Map.of("sslpassword", "hunter2")),
                    SourceReader.NATIVE,
                    List.of(new Glob("shop.*")),
                    List.of(new Glob("shop.tmp_?")),
                    "Their Publication",
                    "theirs",
                    Map.of("database.ssl.keystore.password", "hunter2"),
                    OnBadValue.STOP,
                    7,
                    OptionalLong.of(50L << 20)),
                new TargetSettings(
                    "s3://lake/shop",
                    Map.of("type", "rest", "token", "hunter2", "s3.path-style-access", "true"),
                    "lake.{name}",
                    3),
                new CommitSettings(Duration.ofMinutes(1), 32L << 20),
                new IndexSettings(DeleteMode.POSITION, 64L << 10),
                new MaintenanceSettings(false, Duration.ofHours(2), 9, Duration.ofDays(5)),
                new HttpSettings(
                    Optional.of(InetSocketAddress.createUnresolved("0.0.0.0", 80)),
                    secret,
                    List.of("lake.example")),
                new RetrySettings(Duration.ofHours(1), Duration.ofHours(6), 4L << 30),
                new AuditSettings(Optional.empty(), 0.005),
                List.of(
                    new TableRule(
                        new Glob("shop.orders"),
                        Optional.of("sales.all"),
                        Optional.of(ReplicationMode.HISTORY),
                        Optional.of(List.of("id")),
                        Optional.of(List.of("day(at)")),
                        true,
                        Map.of("ssn", ColumnRule.DROP, "email", ColumnRule.HASH),
                        Map.of("write.parquet.compression-level", "03"),
                        Optional.of(OnPartitionDrop.KEEP))),
                secret));
  }

  @Test
  void printingSettingsShowsNoSecret() {
    assertThat(parse(EVERY_KEY).toString())
        .contains("mysql://cdc:***@db:3306/shop")
        .doesNotContain("hunter2");
  }

  @Test
  void memoryDefaultsShrinkToFitTheHeap() {
    Settings small = SettingsFile.parse(MINIMAL, FOLDER, Map.of(), 300L << 20);
    Settings crowded =
        SettingsFile.parse(MINIMAL + "index: {memory: 170MiB}", FOLDER, Map.of(), 300L << 20);

    assertThat(small.commit().bufferBytes()).isEqualTo(60L << 20);
    assertThat(small.index().memoryBytes()).isEqualTo(100L << 20);
    assertThat(crowded.commit().bufferBytes()).isEqualTo(30L << 20);
  }

  @Test
  void memoryThatDoesNotFitIsRefusedWithAHeapThatWouldDo() {
    String text = MINIMAL + "commit: {buffer: 2g}\nindex: {memory: 4g}";

    assertThat(faults(text))
        .singleElement()
        .asString()
        .contains(":4: index.memory", "(2GiB)", "(4GiB)", "8GiB", "ICEWAKE_HEAP=11g");
    assertThat(
            SettingsFile.parse(text, FOLDER, Map.of(), (11L << 30) / 9 * 8).index().memoryBytes())
        .isEqualTo(4L << 30);
  }

  @Test
  void oddDatabaseNamesGiveValidAndDistinctSlots() {
    List<String> slots =
        List.of("My-Shop", "магазин", "магазик", "x".repeat(62) + "a", "x".repeat(62) + "b")
            .stream()
            .map(database -> parse(withUrl("postgres://db/" + database)).source().slot())
            .toList();

    assertThat(slots)
        .startsWith("icewake_my_shop")
        .doesNotHaveDuplicates()
        .allMatch(slot -> slot.matches("[a-z0-9_]{1,63}"));
    assertThat(parse(MINIMAL + "name: é").name()).isEqualTo("__000000e9");
    assertThat(parse(MINIMAL + "name: e\u0301").name()).isEqualTo("__000000e9");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      ./a/../b/            | file:/etc/icewake/b
      /data/my lake%20     | file:/data/my lake%20
      .\\data\\new         | file:/etc/icewake/data/new
      ~/lake               | file:/home/me/lake
      file:///data/lake    | file:/data/lake
      FILE:/data/lake      | file:/data/lake
      file://./lake        | file:/etc/icewake/lake
      2024                 | file:/etc/icewake/2024
      """)
  void aWarehouseBecomesAnAbsoluteLocation(String written, String location) {
    assertThat(parse(withWarehouse(written)).target().warehouse()).isEqualTo(location);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      C:\\data\\lake       | Windows drive
      ".\\new\\table"      | single quotes
      ".\\data"            | single quotes
      file://data/lake     | three slashes
      file:///my%20lake    | percent-encoded
      s3://bucket          | target.catalog.type
      s3:/bucket           | not a location
      ''                   | is required
      """)
  void aWarehouseThatCannotWorkIsExplained(String written, String cause) {
    assertThat(faults(withWarehouse(written))).singleElement().asString().contains(":3: ", cause);
  }

  @ParameterizedTest
  @CsvSource({
    "9000,127.0.0.1,9000",
    "localhost,localhost,8181",
    "[::1]:0,::1,0",
    "http://127.0.0.2:81/,127.0.0.2,81"
  })
  void aLoopbackAddressNeedsNoToken(String written, String host, int port) {
    assertThat(parse(MINIMAL + "http: {listen: '" + written + "'}").http().listen())
        .contains(InetSocketAddress.createUnresolved(host, port));
  }

  @ParameterizedTest
  @ValueSource(strings = {"0.0.0.0:1", "[::]:1", "127.0.0.1.example.com:1", "127.0.0.999", "db"})
  void anyOtherAddressNeedsAToken(String written) {
    assertThat(faults(MINIMAL + "http: {listen: '" + written + "', token: ' '}"))
        .singleElement()
        .asString()
        .contains("http.token is required");
  }

  @ParameterizedTest
  @ValueSource(strings = {"http://lake", "lake:80", "*"})
  void aFurtherHostIsAPlainName(String written) {
    assertThat(faults(MINIMAL + "http: {hosts: '" + written + "'}"))
        .singleElement()
        .asString()
        .contains("is not a host name");
  }

  @ParameterizedTest
  @ValueSource(strings = {"off", "\"off\"", "Off", "false"})
  void theServerCanBeTurnedOff(String written) {
    assertThat(parse(MINIMAL + "http: {listen: " + written + "}").http().listen()).isEmpty();
  }

  @Test
  void aWrittenAgeOfSnapshotsWinsOverTheDefaultCapButNotOverAWrittenOne() {
    assertThat(parse(MINIMAL + "maintenance: {keep-snapshots: 1d}").maintenance().maxSnapshots())
        .isEqualTo(Integer.MAX_VALUE);
    assertThat(
            parse(MINIMAL + "maintenance: {keep-snapshots: 1d, max-snapshots: 200}")
                .maintenance()
                .maxSnapshots())
        .isEqualTo(200);
  }
}
