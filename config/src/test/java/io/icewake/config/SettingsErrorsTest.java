package io.icewake.config;

import static io.icewake.config.Samples.MINIMAL;
import static io.icewake.config.Samples.faults;
import static io.icewake.config.Samples.parse;
import static io.icewake.config.Samples.withUrl;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsErrorsTest {
  @Test
  void allFaultsAreReportedInTheOrderOfTheFile() {
    String text =
        """
        index:
          memory: lots
        commit:
          intreval: 5s
        source:
          url: postgres://cdc:${PASSWORD}@db/shop
        index: {}
        """;

    assertThat(faults(text))
        .containsExactly(
            "icewake.yaml:1: target.warehouse is required. Set it to a folder, such as ./warehouse, or to s3://bucket.",
            "icewake.yaml:2: index.memory \"lots\" is not a size. Write a number and a unit, such as 256MiB or 1.5GiB.",
            "icewake.yaml:4: commit.intreval is not a setting. Did you mean \"interval\"? Valid here: interval, buffer.",
            "icewake.yaml:6: source.url uses the variable PASSWORD, which is not set. Export it, or write ${PASSWORD:-default}.",
            "icewake.yaml:7: \"index\" is already set on line 1. Keep one.");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      maintenance: {keepSnapshots: 1d}                  | Did you mean "keep-snapshots"?
      interval: 5s                                      | under "commit:"
      commit.interval: 5s                               | under "commit:"
      commit: {tables: {}}                              | top level
      commit: 5s                                        | must hold keys
      commit: {interval: [5s]}                          | must be one value
      commit: {interval: 5}                             | a number and a unit
      commit: {interval: 0s}                            | 10ms to 1d
      commit: {interval: -5s}                           | not a duration
      commit: {interval: "1,5s"}                        | not a duration
      commit: {interval: 1.500s}                        | thousands
      maintenance: {keep-snapshots: 1M}                 | minutes or months
      maintenance: {enabled: maybe}                     | true or false
      maintenance: {max-snapshots: 1.5}                 | whole number
      index: {memory: 512}                              | a number and a unit
      index: {memory: 63KiB}                            | 64KiB to
      index: {memory: 999999999999999999TiB}            | out of range
      index: {deletes: equality}                        | mixed, adaptive, position
      http: {listen: ":8181"}                           | 0.0.0.0:8181 for all
      http: {listen: 70000}                             | 65535
      name: a@b                                         | not a name
      name: `shop`                                      | backtick
      name: ${A B}                                      | malformed variable
      hash-secret: “pepper”                             | curly quotes
      hash-secret: &pepper                              | leading ! or &
      tables: {orders: {}}                              | no schema
      tables: {a.b: {key: "x, y"}}                      | one name or several
      tables: {a.b: {key: [x, x]}}                      | twice
      tables: {a.b: {key: [x, ""]}}                     | empty item
      tables: {a.b: {name: "{tabel}"}}                  | {table}
      tables: {a.b: {name: a..b}}                       | empty part
      tables: {a.b: {columns: {x: null}}}               | drop, hash or keep
      tables: {a.b: {key: x, columns: {x: drop}}}       | which is dropped
      tables: {a.*: {columns: {x: drop}}, a.b: {key: x}} | which is dropped
      tables: {a.b: {partition-by: day(x), columns: {x: drop}}} | which is dropped
      tables: {a.b: {partition-by: week(x)}}            | unknown transform
      tables: {a.b: {partition-by: "bucket(0, x)"}}     | positive number
      tables: {a.b: {partition-by: "day(1, x)"}}        | one column
      tables: {a.b: {partition-by: [day(x), hour(x)]}}  | two units of time
      tables: {a.b: {properties: {a.b: 1, a: {b: 2}}}}  | set twice
      tables: {a.b: {<<: 1}}                            | merges only mappings
      tables: {*.b: {}}                                 | Put it in quotes
      name: "shop                                       | never closed
      tables: {a.b: {}                                  | opened on line 3
      --- {name: other}                                 | second YAML document
      """)
  void aFaultHasItsLineAndNamesItsCause(String line, String cause) {
    assertThat(faults(MINIMAL + line))
        .singleElement()
        .asString()
        .startsWith("icewake.yaml:3: ")
        .contains(cause);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      slot: My-Slot      | lower-case
      include: []        | nothing would be mirrored
      exclude: orders    | no schema
      copy-threads: 0    | 1 to 64
      copy-rate: fast    | such as 50MiB
      copy-rate: 50      | such as 50MiB
      copy-rate: 1KiB    | out of range
      """)
  void aFaultInTheSourceNamesItsCause(String line, String cause) {
    assertThat(faults(withUrl("postgres://db/shop\n  " + line)))
        .singleElement()
        .asString()
        .contains(":3: source.", cause);
  }

  @Test
  void aHashedColumnNeedsTheSecret() {
    assertThat(faults(MINIMAL + "tables: {a.b: {columns: {x: hash}}}"))
        .singleElement()
        .asString()
        .contains("hash-secret is required");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "http: {token:hunter2}",
        "http: {token: abc,hunter2}",
        "http: {tokn: hunter2}",
        "http: hunter2",
        "http: {token: hunter2 x}",
        "http: {token: [hunter2]}",
        "http:\n  token=hunter2: x",
        "hash-secret: *hunter2",
        "hash-secret: !hunter2",
        "hash-secret: !a!hunter2",
        "hash-secret: @hunter2",
        "hash-secret: \"hunter2",
        "hash-secret: \"\\uhunter2\"",
        "hash-secret: hunter2: x",
        "hash-secret: |hunter2",
        "hash-secret: ${hunter2",
        "hash-secret: hunter2\nhash-secret: hunter2",
        "name: postgres://cdc:hunter2@db/shop",
        "postgres://cdc:hunter2@db/shop: x",
        "source: {url: 'postgres://cdc:hunter2/shop'}",
        "source: {url: 'cdc:hunter2@db/shop'}",
        "source: {url: 'postgres://db/shop&password=hunter2'}",
        "target: {warehouse: 's3://key:hunter2@bucket'}",
        "target: {catalog: {token: abc,hunter2}}"
      })
  void noFaultShowsASecret(String text) {
    String rest = text.matches("(source|target).*") ? "" : MINIMAL;

    assertThat(faults(rest + text)).isNotEmpty().noneMatch(fault -> fault.contains("hunter2"));
  }

  @Test
  void aFileOfAnotherKindGetsOneFault() {
    assertThat(faults("source.url=postgres://db/shop"))
        .singleElement()
        .asString()
        .contains("holds no keys");
  }

  @Test
  void globsAreBounded() {
    StringBuilder text = new StringBuilder(MINIMAL + "tables:\n");
    for (int glob = 0; glob < 1000; glob++) {
      text.append("  s").append(glob).append(".*:\n");
    }

    assertThat(parse(text.toString()).tables()).hasSize(1000);
    assertThat(faults(text + "  last.*:")).singleElement().asString().contains("over 1000 globs");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      commit: {intervall: 5s} | SETTING_UNKNOWN  | commit.intervall | Did you mean "interval"?
      commit: {interval: 0s}  | SETTING_INVALID  | commit.interval  | Use 10ms to 1d.
      http: {listen: 0.0.0.0} | SETTING_MISSING  | http.token       | Set it to a long random text, or listen on 127.0.0.1.
      name: ${UNSET}          | VARIABLE_NOT_SET | name             | Export it, or write ${UNSET:-default}.
      index: {memory: 8GiB}   | HEAP_TOO_SMALL   | index.memory     | Lower them, or raise the heap with ICEWAKE_HEAP=15g.
      name: 'open             | SETTINGS_SYNTAX  | ``               | Close it.
      """)
  void anErrorHasItsCodeSettingAndFixApart(
      String line, SettingsErrorCode code, String setting, String fix) {
    assertThat(Samples.errors(MINIMAL + line))
        .singleElement()
        .extracting(SettingsError::code, SettingsError::setting, SettingsError::fix)
        .containsExactly(code, setting, fix);
  }

  @Test
  void aFloodOfFaultsIsCounted() {
    assertThat(faults(MINIMAL + "name: a\n".repeat(251)))
        .hasSize(201)
        .endsWith("icewake.yaml: 50 more faults are not listed.");
  }

  @Test
  void damagedFilesAreReadOrRefusedButNeverCrash() {
    long seed = 20_240_229L;
    Random random = new Random(seed);
    String marks = "{}[]:,-?&*!|>'\"%@#$\\ \t\n\r\0.()/0é\uD83D\uFEFF\u0085";
    String sample =
        withUrl("postgres://cdc:${A:-x}@db:5432/shop?a=b")
            + "tables:\n  a.*: &x\n    partition-by: [\"bucket(16, id)\"]\n  a.b: {<<: *x}\n"
            + "commit: {interval: 1h30m, buffer: 1.5g}\nhttp: {listen: '[::1]:80'}\n";
    int refused = 0;
    for (int round = 0; round < 3000; round++) {
      StringBuilder text = new StringBuilder(sample);
      for (int edit = random.nextInt(3); edit >= 0; edit--) {
        int at = random.nextInt(text.length());
        text.replace(at, at + random.nextInt(3), "" + marks.charAt(random.nextInt(marks.length())));
      }
      try {
        parse(text.toString()).table("a", "b");
      } catch (SettingsException expected) {
        refused++;
        assertThat(expected.getMessage().lines())
            .as("seed %d", seed)
            .allMatch(fault -> fault.matches("icewake\\.yaml:[0-9]+: .+"));
      } catch (RuntimeException crash) {
        throw new AssertionError("seed " + seed + ", round " + round + ":\n" + text, crash);
      }
    }
    assertThat(refused).isBetween(1000, 2990);
  }
}
