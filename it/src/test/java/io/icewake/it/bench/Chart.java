package io.icewake.it.bench;

import java.util.Locale;
import java.util.Map;

/** Bars of rates as SVG, in panels that each have their own scale. */
final class Chart {
  private static final int LEFT = 220;
  private static final int LONGEST_BAR = 400;
  private static final int LINE = 26;

  private final StringBuilder body = new StringBuilder();
  private int top;

  Chart panel(String title, Map<String, Run> runs) {
    if (runs.isEmpty()) {
      return this;
    }
    top += LINE;
    add("<text x='12' y='%d' font-weight='bold'>%s</text>", top, title);
    double fastest = runs.values().stream().mapToDouble(Run::rate).max().orElseThrow();
    runs.forEach(
        (name, run) -> {
          top += LINE;
          long width = Math.round(LONGEST_BAR * run.rate() / fastest);
          String colour = name.startsWith("icewake") ? "#1f6feb" : "#afb8c1";
          add("<text x='%d' y='%d' text-anchor='end'>%s</text>", LEFT - 8, top, name);
          add(
              "<rect x='%d' y='%d' width='%d' height='18' fill='%s'/>",
              LEFT, top - 14, width, colour);
          add("<text x='%d' y='%d'>%s</text>", LEFT + width + 6, top, Numbers.text(run.rate()));
        });
    top += LINE / 2;
    return this;
  }

  String svg() {
    return String.format(
        Locale.ROOT,
        """
        <svg xmlns='http://www.w3.org/2000/svg' width='720' height='%d' font-family='sans-serif' font-size='13'>
        <rect width='100%%' height='100%%' fill='white'/>
        %s</svg>
        """,
        top + LINE / 2,
        body);
  }

  private void add(String format, Object... values) {
    body.append(String.format(Locale.ROOT, format, values)).append('\n');
  }
}
