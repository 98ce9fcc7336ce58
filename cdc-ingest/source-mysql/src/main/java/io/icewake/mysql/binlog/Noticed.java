package io.icewake.mysql.binlog;

import io.icewake.mysql.ddl.Effect;
import io.icewake.text.Json;

/**
 * The text of a {@link LogEvent.Notice}.
 *
 * @param position the end of its transaction
 */
public record Noticed(Effect effect, String position) {
  public static Noticed parse(String text) {
    return Json.read(text, Noticed.class, "a schema change");
  }

  String text() {
    return Json.write(this);
  }
}
