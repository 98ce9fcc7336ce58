package io.icewake.mysql.binlog;

import io.icewake.mysql.ddl.Effect;
import io.icewake.mysql.ddl.StatementParser;
import io.icewake.source.LogEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** What a logged statement did to the tables that it names, and through them to others. */
record StatementInterpreter(
    StatementParser statements, MergeTables merges, IndirectWrites indirect) {
  List<Effect> of(StatementParser.Query logged) {
    List<Effect> effects = new ArrayList<>(statements.effects(logged));
    Set<String> names = statements.namesInWrite(logged);
    if (names.isEmpty()) {
      indirect.catalogChanged();
      effects.addAll(merges.effects(logged));
    } else if (effects.stream().noneMatch(one -> one.table().equals(LogEvent.Notice.EVERY_TABLE))) {
      effects.addAll(merges.effectsOfWrite(names));
      if (indirect.mayFollow(names)) {
        effects.add(
            Effect.of(
                LogEvent.Notice.EVERY_TABLE,
                Effect.Sort.REWRITTEN,
                "a session logged a statement in place of its rows, in a database whose triggers, routines or views lead here"));
      }
    }
    return effects;
  }
}
