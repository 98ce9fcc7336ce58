package io.icewake.config;

import static io.icewake.config.Samples.faults;
import static io.icewake.config.Samples.parse;
import static io.icewake.config.Samples.withUrl;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConnectorUrlTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          mongodb://a,b:1/My-Shop?tls=true;w=1         | my_shop | mongodb://a:27017,b:1/My-Shop | capture.scope=database, capture.target=My-Shop, mongodb.connection.string=mongodb://a:27017,b:1/My-Shop?tls=true&w=1
          MongoDB://[::1]?replicaSet=rs0               | mongodb | mongodb://[::1]:27017/ | mongodb.connection.string=mongodb://[::1]:27017/?replicaSet=rs0
          mongodb://u:p@s s+@a:1,b:2/admin             | mongodb | mongodb://u:***@a:1,b:2/admin | mongodb.connection.string=mongodb://u:p%40s%20s%2B@a:1,b:2/admin
          mongodb+srv://u:p@c.example.com/?appName=C0  | mongodb | mongodb+srv://u:***@c.example.com/ | mongodb.connection.string=mongodb+srv://u:p@c.example.com/?appName=C0
          sqlserver://u:a;b=c@db/Erp?encrypt=false     | erp | sqlserver://u:***@db:1433/Erp | hostname=db, names=Erp, password=a;b=c, port=1433, user=u, driver.encrypt=false
          jdbc:sqlserver://db:1;database=erp;user=u@db;password={a;}}%41};encrypt=true; | erp | sqlserver://u@db:***@db:1/erp | hostname=db, names=erp, password=a;}%41, port=1, user=u@db, driver.encrypt=true
          sqlserver://db\\SALES; DatabaseName = erp; ApplicationIntent=readonly | erp | sqlserver://db\\SALES/erp | hostname=db, instance=SALES, names=erp, driver.applicationIntent=ReadOnly
          jdbc:sqlserver://;serverName=db;portNumber=2;instanceName=S;databaseName=erp | erp | sqlserver://db\\S:2/erp | hostname=db, instance=S, names=erp, port=2
          mssql://u:p@db,3;Initial Catalog=erp         | erp | sqlserver://u:***@db:3/erp | hostname=db, names=erp, password=p, port=3, user=u
          sqlserver://db/SALES?database=erp            | erp | sqlserver://db\\SALES/erp | hostname=db, instance=SALES, names=erp
          oracle://c##u:p@db/CDB?pdb=Shop              | shop | oracle://c##u:***@db:1521/CDB?pdb=Shop | dbname=CDB, hostname=db, password=p, pdb.name=Shop, port=1521, user=c##u
          oracle://u/p:q@db:1?service_name=erp         | erp | oracle://u:***@db:1/erp | dbname=erp, hostname=db, password=p:q, port=1, user=u
          jdbc:oracle:thin:@//db:1/erp?user=u&password=p@x/y | erp | oracle://u:***@db:1/erp | dbname=erp, hostname=db, password=p@x/y, port=1, user=u
          jdbc:oracle:thin:u/"p@%41"@db:1:ORCL         | orcl | oracle://u:***@db:1/?sid=ORCL | dbname=ORCL, hostname=db, password=p@%41, port=1, url=jdbc:oracle:thin:@db:1:ORCL, user=u
          jdbc:oracle:thin:@tcps://db:2/erp?wallet_location="/a b"&oracle.net.x=1 | erp | oracle://db:2/erp | dbname=erp, hostname=db, port=2, url=jdbc:oracle:thin:@tcps://db:2/erp?wallet_location="/a b", driver.oracle.net.x=1
          """)
  void eachFormGivesItsNameAndItsConnectorsProperties(
      String written, String name, String shown, String properties) {
    Settings settings = parse(withUrl("${URL}"), Map.of("URL", written));

    assertThat(settings.name()).isEqualTo(name);
    assertThat(settings.source().location()).hasToString(shown);
    assertThat(settings.source().reader()).isEqualTo(SourceReader.DEBEZIUM);
    assertThat(new TreeMap<>(settings.source().debezium()).toString().replace("database.", ""))
        .isEqualTo("{" + properties + "}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          mongodb+srv://u:hunter2@a:1/shop                   | one host and no port
          mongodb://u:hunter2@a/shop.orders                  | source.include
          mongodb://u:hunter2@a/shop&tls=true                | not a database
          mongodb://u:hunter2@a,/shop                        | no valid host
          mongodb://u:hunter2/shop                           | port
          mongodb://u:1/hunter2?a=b@db                       | two hosts
          mongodb://:hunter2@a/shop                          | no user
          mongodb://u:hunter2@a/?readPreference=secondary    | reads from the primary
          sqlserver://u:hunter2@db:1433                      | ;databaseName=
          sqlserver://db;database=x;password={hunter2        | in braces
          sqlserver://db;database=x;password=a;hunter2       | in braces
          sqlserver://db;database=x;pwd=hunter2;password=b   | twice
          sqlserver://u:1;hunter2=x@db;database=x            | two hosts
          sqlserver://u:hunter2@db/a,b                       | cannot read a database
          sqlserver://u:hunter2@db/x&encrypt=true            | cannot read a database
          Server=db;Database=x;User Id=u;Password=hunter2    | sqlserver://user:password@host:1433/database
          mssql+pyodbc://u:hunter2@db/x                      | sqlserver://user:password@host:1433/database
          jdbc:jtds:sqlserver://db/x;password=hunter2        | sqlserver://user:password@host:1433/database
          u/hunter2@db:1521/erp                              | oracle://user:password@host:1521/service
          jdbc:oracle:oci:u/hunter2@db/erp                   | oracle://user:password@host:1521/service
          jdbc:oracle:thin:u/hunter2@(DESCRIPTION=(HOST=db)) | database.url
          jdbc:oracle:thin:u/hunter2@erp_high?TNS_ADMIN=/w   | database.url
          jdbc:oracle:thin:u/hunter2                         | no host
          oracle://u:hunter2@db                              | either a service or a SID
          oracle://u:hunter2@a,b/erp                         | several hosts
          oracle://u:hunter2@db/erp;password=x               | start with ?
          oracle://u:hunter2@db/erp?pdb=a'b                  | not a name
          oracle://u:hunter2@db?sid=erp&protocol=tcps        | With a SID
          """)
  void anyOtherFormIsExplainedWithoutItsPassword(String written, String words) {
    assertThatThrownBy(() -> DatabaseUrl.parse(written))
        .isInstanceOf(InvalidValueException.class)
        .hasMessageContaining(words)
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void anyPasswordSurvivesAVariableOrPercentEncodingAndIsMasked() {
    long seed = 1433;
    Random random = new Random(seed);
    int[] alphabet = "@%/:;,#?&=+ \n'\"\\${}[]41aé😀\uDB80\uDC00".codePoints().toArray();
    for (int round = 0; round < 100; round++) {
      int[] points = random.ints(6, 0, alphabet.length).map(at -> alphabet[at]).toArray();
      String password = new String(points, 0, points.length);
      String encoded = URLEncoder.encode(password, UTF_8).replace("+", "%20");
      Map<String, String> environment =
          Map.of("P", password, "AT", "db:1", "URL", "mongodb://u:" + encoded + "@db:1/x");
      for (String written :
          List.of(
              "mongodb://u:${P}@${AT}/x",
              "${URL}",
              "sqlserver://u:${P}@${AT}/x",
              "sqlserver://u:${P}@${AT};database=x",
              "jdbc:sqlserver://${AT};password=${P};user=u;databaseName=x",
              "jdbc:sqlserver://${AT};password={${P}};user=u;databaseName=x",
              "oracle://u:${P}@${AT}/x",
              "oracle://u/${P}@${AT}/x",
              "jdbc:oracle:thin:u/${P}@//${AT}/x",
              "jdbc:oracle:thin:@${AT}/x?user=u&password=${P}")) {
        SourceSettings source = parse(withUrl(written), environment).source();

        assertThat(source.location().databaseUrl().orElseThrow().password().map(Secret::reveal))
            .as("seed %d, %s", seed, written)
            .contains(password);
        assertThat(source.location().toString()).endsWith("://u:***@db:1/x");
        assertThat(source + source.mask(password + source.debezium()))
            .doesNotContain(password, encoded);
      }
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          mongodb://db/shop              | capture.target: crm                                  | true
          mongodb://db/shop              | capture.scope: deployment                            | true
          mongodb://db/shop              | capture.scope: collection, capture.target: shop.a    | false
          mongodb://db                   | capture.scope: database, capture.target: crm         | false
          mongodb://db                   | mongodb.connection.string: "mongodb://u:hunter2@x"   | true
          mongodb://u:p@db               | mongodb.password: hunter2                            | true
          mongodb://db                   | mongodb.user: u, mongodb.password: hunter2           | false
          mongodb://db?tls=false         | mongodb.ssl.enabled: true                            | true
          sqlserver://u:p@db/erp         | database.password: hunter2                           | true
          sqlserver://u@db/erp           | database.password: hunter2, database.port: 1433      | false
          sqlserver://db/erp?encrypt=true | database.Encrypt: false                             | true
          sqlserver://db/erp             | driver.databaseName: crm                             | true
          sqlserver://db/erp             | database.instance: SALES                             | true
          oracle://db/cdb                | database.url: "jdbc:oracle:thin:u/hunter2@x/y"       | true
          oracle://db/cdb?pdb=a          | database.pdb.name: b                                 | true
          oracle://db/cdb                | database.pdb.name: b                                 | false
          """)
  void aPropertyMayAddToTheUrlButNotContradictIt(String url, String own, boolean refused) {
    String text = source(url, "debezium: {" + own + "}");
    String key = own.substring(0, own.indexOf(':'));

    if (refused) {
      assertThat(faults(text))
          .singleElement()
          .asString()
          .contains(key + ", which contradicts source.url")
          .doesNotContain("hunter2");
    } else {
      assertThat(parse(text).source().debezium().get(key)).isEqualTo(own.split("[:,] ", -1)[1]);
    }
  }

  @Test
  void aUserOfMongoDbNeedsAPasswordOrAnotherWayToLogIn() {
    assertThat(faults(withUrl("mongodb://u@db")))
        .singleElement()
        .asString()
        .contains("no password");
    assertThat(
            parse(withUrl("mongodb://CN=u@db/$external?authMechanism=MONGODB-X509"))
                .source()
                .debezium())
        .isEqualTo(
            Map.of(
                "mongodb.connection.string",
                "mongodb://CN%3Du@db:27017/%24external?authMechanism=MONGODB-X509"));
  }

  @Test
  void theConnectorsListMatchesExactlyTheMirroredTables() {
    SourceSettings source =
        parse(
                source(
                    "oracle://db/x",
                    "include: ['a.*b*,?', 'A.(\\*', '*.b'], exclude: ['*bb*', é.b]"))
            .source();
    String list = source.debezium().getOrDefault("table.include.list", "");
    // Debezium splits the list at commas, and compiles each part with this flag.
    Pattern pattern = Pattern.compile(list, Pattern.CASE_INSENSITIVE);

    assertThat(list).doesNotContain(",");
    for (String schema : List.of("a", "A", "é", "a.b")) {
      for (String table : List.of("b", "B", "bb", "b,\n", "xb,b,😀", "bB,x", "b,", "(*", "(x")) {
        assertThat(pattern.matcher(schema + "." + table).matches())
            .as("%s.%s", schema, table)
            .isEqualTo(source.includes(schema, table));
      }
    }
    for (String own : List.of("table.exclude.list: x", "log.mining.query.filter.mode: in")) {
      assertThat(
              parse(source("oracle://db/x", "include: a.b, debezium: {" + own + "}"))
                  .source()
                  .debezium())
          .doesNotContainKey("table.include.list");
    }
  }

  @Test
  void theConnectorIsInTheJarsFolderUnlessAPluginIsNamed() {
    PluginFolder usual = (PluginFolder) parse(withUrl("oracle://db/x")).source().location();
    PluginFolder named =
        (PluginFolder)
            parse(source("mongodb://db", "plugin: p, reader: debezium")).source().location();

    assertThat(usual.folder())
        .isEqualTo(Path.of("jars/debezium-connector-oracle").toAbsolutePath());
    assertThat(usual.connector()).contains("io.debezium.connector.oracle.OracleConnector");
    assertThat(named.folder()).isEqualTo(Samples.FOLDER.resolve("p"));
    assertThat(faults(source("sqlserver://db/x", "plugin: p, connector: a.B, reader: native")))
        .hasSize(2)
        .anyMatch(fault -> fault.contains("source.connector contradicts source.url"))
        .anyMatch(fault -> fault.contains("only Debezium's connector reads SQL Server"));
  }

  @ParameterizedTest
  @CsvSource({"sqlserver://db/erp,erp", "oracle://db/cdb?pdb=erp,erp", "mongodb://db,sales"})
  void aNamespaceMayUseTheDatabase(String url, String database) {
    String text = source(url, "").replace("lake", "lake, namespace: '{database}'");

    assertThat(parse(text).table("sales", "t").namespace()).containsExactly(database);
  }

  private static String source(String url, String more) {
    return "source: {url: '%s', %s}\ntarget: {warehouse: lake}\n".formatted(url, more);
  }
}
