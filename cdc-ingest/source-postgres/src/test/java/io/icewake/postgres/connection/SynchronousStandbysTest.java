package io.icewake.postgres.connection;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SynchronousStandbysTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          *                          | icewake | true
          "*"                        | icewake | true
          a,*                        | icewake | true
          ANY 1 (*)                  | icewake | true
          first 2(a, IceWake)        | icewake | true
          2 (a,"ICEWAKE")            | icewake | true
          any1                       | any1    | true
          7                          | 7       | true
          1 (7)                      | 7       | true
          "my ""lake"", 2"           | my "lake", 2 | true
          ''                         | icewake | false
          icewake2, ice              | icewake | false
          "a*", "b,icewake"          | icewake | false
          ANY 2 (a, b)               | any     | false
          FIRST 2 (a, b)             | 2       | false
          icewake                    | lake    | false
          """)
  void matchesNamesAsTheServerDoes(String setting, String application, boolean expected) {
    assertThat(SynchronousStandbys.matches(setting, application)).isEqualTo(expected);
  }
}
