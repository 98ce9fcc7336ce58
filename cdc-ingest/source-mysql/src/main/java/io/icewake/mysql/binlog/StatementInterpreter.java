package io.icewake.mysql.binlog;

import static io.icewake.source.SchemaChangeEvent.EVERY_TABLE;

import io.icewake.mysql.capture.CapturedTables;
import io.icewake.mysql.ddl.SqlStatement;
import io.icewake.mysql.ddl.StatementParser;
import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.ddl.TableEffect.Rewritten;
import java.util.ArrayList;
import java.util.List;

/** What a logged statement did to the tables that it names, and through them to others. */
record StatementInterpreter(CapturedTables tables, MergeTables merges, IndirectWrites indirect) {
  private static final String INDIRECT =
      "a session logged a statement in place of its rows, in a database whose triggers, routines or views lead here";

  List<TableEffect> effects(SqlStatement statement) {
    StatementParser.Outcome parsed = StatementParser.parse(statement, tables);
    List<TableEffect> effects = new ArrayList<>(parsed.effects());
    if (parsed.namesInWrite().isEmpty()) {
      indirect.catalogChanged();
      effects.addAll(merges.effects(statement));
    } else if (effects.stream().noneMatch(one -> one.tableId().equals(EVERY_TABLE))) {
      effects.addAll(merges.effectsOfWrite(parsed.namesInWrite()));
      if (indirect.mayFollow(parsed.namesInWrite())) {
        effects.add(new Rewritten(EVERY_TABLE, INDIRECT));
      }
    }
    return effects;
  }
}
