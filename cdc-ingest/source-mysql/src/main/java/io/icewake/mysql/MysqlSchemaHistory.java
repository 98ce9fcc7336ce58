package io.icewake.mysql;

import io.icewake.mysql.binlog.MergeTables;
import io.icewake.mysql.position.DeletedDomains;
import io.icewake.text.Json;
import java.util.List;
import java.util.Optional;

/** What the checkpoint keeps of the server's past, because its catalog may no longer show it. */
record MysqlSchemaHistory(
    List<MergeTables.Stored> mergeTables, List<DeletedDomains.Deleted> deletedDomains) {
  static MysqlSchemaHistory parse(String text) {
    return Json.read(text, MysqlSchemaHistory.class, "what the checkpoint keeps of the source");
  }

  Optional<String> text() {
    return mergeTables.isEmpty() && deletedDomains.isEmpty()
        ? Optional.empty()
        : Optional.of(Json.write(this));
  }
}
