package io.icewake.http;

import static io.icewake.testing.SampleState.table;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Phase;
import io.icewake.testing.Browser;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StatusPageIT {
  private static final String NAME = "<img src=x onerror=alert(1)>\"&";
  private static final String KEY = "</code><script>alert(2)</script>";
  private static final String NAMES = "#tables td:first-child";

  @TempDir Path folder;

  @Test
  void fiveHundredTablesCanBeSearchedSortedAndChosenAndNamesStayText() throws Exception {
    List<TableCheckpoint> tables = new ArrayList<>();
    IntStream.range(0, 498)
        .forEach(
            at ->
                tables.add(
                    table("t" + at, Phase.STREAMING, at, at / 10.0, at == 497 ? KEY : "k" + at)));
    tables.add(table("zbig", Phase.COPYING, 0, 0, "1"));
    tables.add(table(NAME, Phase.SUSPENDED, 9000, 0, "perhaps deleted"));

    try (Browser browser = new Browser(Files.createDirectory(folder.resolve("browser")))) {
      try (WebServerFixture served = new WebServerFixture(folder, "", ", token: sesame", tables)) {
        browser.open(served.server.url().replace("//", "//me:sesame@"));
        browser.awaitText("#lag .heading", "peak 50 s");

        assertThat(browser.texts("#health")).containsExactly("A table is suspended");
        assertThat(browser.texts("#figures strong"))
            .containsExactly("500", "50 s", "9,960", "1,000 KiB", "3.0 MiB");
        assertThat(browser.texts("#warnings p"))
            .containsExactly(
                "public." + NAME + " is suspended: It was rolled back. Run icewake resync.");
        assertThat(browser.texts("#hot code")).hasSize(5).startsWith(KEY, "k496");
        assertThat(browser.texts("#deletes .number"))
            .containsExactly("30,000", "60%", "5,000", "10%", "15,000", "30%");
        assertThat(browser.texts(NAMES)).hasSize(50).startsWith("public." + NAME, "public.zbig");
        assertThat(browser.texts("#tables .copy")).containsExactly(" 25% · 250 rows");
        assertThat(browser.texts("#groups .names"))
            .singleElement()
            .asString()
            .startsWith("public." + NAME + ", public.t0, ")
            .endsWith(" and 480 more");
        assertThat(browser.texts("main img, body script")).isEmpty();

        browser.click("#tables a");
        browser.awaitText("#scope", "public." + NAME);
        assertThat(browser.texts("#hot code")).isEmpty();
        browser.click("#more button");
        assertThat(browser.texts(NAMES)).hasSize(500);
        browser.type("#filter", "t12");
        browser.click("[data-column='3']");
        assertThat(browser.texts(NAMES))
            .hasSize(11)
            .startsWith("public.t129")
            .endsWith("public.t12");
        browser.click("#tables a");
        browser.awaitText("#lag .heading", "peak 13 s");
        assertThat(browser.texts("#hot code")).containsExactly("k129");

        assertThat(background(browser, "dark")).isNotEqualTo(background(browser, "light"));
        assertThat(
                browser
                    .evaluate(
                        "performance.getEntriesByType('resource').every(got => new URL(got.name).host === location.host)")
                    .asBoolean())
            .isTrue();
        assertThat(browser.errors()).isEmpty();
      }
      browser.awaitText("#health", "icewake does not answer");
    }
  }

  private static String background(Browser browser, String scheme) throws Exception {
    browser.prefer(scheme);
    return browser.evaluate("getComputedStyle(document.body).backgroundColor").asText();
  }
}
