package io.icewake.config;

import static io.icewake.config.Samples.parse;
import static io.icewake.config.Samples.withUrl;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SourceUrlTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      postgres://db/shop                              | postgresql://db:5432/shop
      jdbc:postgresql://db:1/shop?user=a@b&password=x | postgresql://a@b:***@db:1/shop
      PostgreSQL://me@server:x@my_db/my%20shop/       | postgresql://me@server:***@my_db:5432/my shop
      jdbc:mariadb://[::1]/shop                       | mariadb://[::1]:3306/shop
      mysql://cdc:@db/a+b                             | mysql://cdc@db:3306/a+b
      """)
  void usualSpellingsAreRead(String written, String shown) {
    assertThat(SourceUrl.parse(written)).hasToString(shown);
  }

  @ParameterizedTest
  @CsvSource({
    "p@ss,p@ss",
    "100%,100%",
    "a/b:c#d?e,a/b:c#d?e",
    "p%40ss,p@ss",
    "%C3%A9+,é+",
    "%41%zz,%41%zz",
    "%ff,%ff",
    "12/@x/y,12/@x/y"
  })
  void aPasswordIsReadEscapedOrAsTyped(String written, String password) {
    SourceUrl url = SourceUrl.parse("postgres://cdc:" + written + "@db/shop?application_name=a@b");

    assertThat(url.password()).contains(new Secret(password));
    assertThat(url).hasToString("postgresql://cdc:***@db:5432/shop");
    assertThat(url.options()).containsExactly(entry("application_name", "a@b"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      host=db password=hunter2                     | scheme
      sybase://cdc:hunter2@db/shop                 | scheme is unknown
      postgres://cdc:hunter2@db                    | no database
      postgres://cdc:hunter2@/shop                 | no valid host
      postgres://cdc:hunter2@a:1,b:2/shop          | several hosts
      postgres://cdc:hunter2@db:65536/shop         | port
      postgres://cdc:1/hunter2?a=b@db/shop         | two hosts
      postgres://cdc:hunter2@db/shop?password=x    | both
      postgres://db/shop?a=hunter2&a=2             | twice
      postgres://db/shop;password=hunter2          | start with ?
      """)
  void aMalformedUrlIsExplainedWithoutItsPassword(String written, String cause) {
    assertThatThrownBy(() -> SourceUrl.parse(written))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(cause)
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void anyPasswordSurvivesAVariableOrPercentEncoding() {
    long seed = 5432;
    Random random = new Random(seed);
    int[] alphabet = "@%/:#?&=+ \n'\"\\${}[]41aé😀\uDB80\uDC00".codePoints().toArray();
    for (int round = 0; round < 300; round++) {
      int[] points =
          random.ints(1 + random.nextInt(12), 0, alphabet.length).map(at -> alphabet[at]).toArray();
      String password = new String(points, 0, points.length);
      String encoded = URLEncoder.encode(password, StandardCharsets.UTF_8).replace("+", "%20");
      Map<String, String> environment =
          Map.of(
              "P", password, "AT", "db:6432", "URL", "postgres://cdc:" + encoded + "@db:6432/shop");
      for (String written :
          List.of(
              "postgres://cdc:${P}@${AT}/shop",
              "postgres://${AT}/shop?password=${P}&user=cdc",
              "${URL}")) {
        SourceUrl url = parse(withUrl(written), environment).source().url();

        assertThat(url.password().map(Secret::reveal))
            .as("seed %d, %s", seed, written)
            .contains(password);
        assertThat(url).hasToString("postgresql://cdc:***@db:6432/shop");
      }
    }
  }

  @Test
  void aVariableMayHoldTheUserWithThePassword() {
    assertThat(
            parse(withUrl("postgres://${LOGIN}@db/shop"), Map.of("LOGIN", "cdc:x")).source().url())
        .hasToString("postgresql://cdc:***@db:5432/shop");
  }
}
