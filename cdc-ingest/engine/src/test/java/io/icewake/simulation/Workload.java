package io.icewake.simulation;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The source's transactions. */
final class Workload {
  /** The least that a buffered row takes. */
  private static final int ROW_BYTES = 170;

  private final Scenario scenario;
  private final SimulatedDatabase database;
  private final SeededRandom random;
  private final Trace trace;
  private final List<TableWorkload> tables = new ArrayList<>();

  Workload(Scenario scenario, SimulatedDatabase database, SeededRandom random, Trace trace) {
    this.scenario = scenario;
    this.database = database;
    this.random = random;
    this.trace = trace;
    int planned = scenario.tables().size();
    int atFirst = planned > 1 && random.chance(0.3) ? planned - 1 : planned;
    while (tables.size() < atFirst) {
      createTable();
    }
    database.commit();
  }

  void transaction() {
    trace.note("transaction " + database.nextPosition());
    if (tables.size() < scenario.tables().size() && random.chance(0.2)) {
      trace.count(CoverageGoal.NEW_TABLE);
      createTable();
    } else if (scenario.audits() && random.chance(0.06)) {
      random.pick(tables).writeUnlogged();
    } else if (random.chance(0.04)) {
      random.pick(tables).changePartition();
    } else if (random.chance(0.03)) {
      random.pick(tables).changeSilently();
    } else {
      Set<TableWorkload> touched = new HashSet<>();
      do {
        TableWorkload table = random.pick(tables);
        touched.add(table);
        statement(table);
      } while (random.chance(0.3));
      if (touched.size() > 1) {
        trace.count(CoverageGoal.SHARED_TRANSACTION);
      }
    }
    database.commit();
  }

  private void statement(TableWorkload table) {
    if (random.chance(0.05)) {
      table.alter();
    } else if (random.chance(table.plan().isLarge() ? 0.005 : 0.025)) {
      table.truncate();
    } else {
      int scale = table.plan().isLarge() ? 12 : 1;
      int count = scale * (random.chance(0.1) ? random.between(15, 40) : random.between(1, 4));
      if (count * ROW_BYTES > scenario.bufferKibibytes() << 10) {
        trace.count(CoverageGoal.OVERSIZED_TRANSACTION);
      }
      table.changeRows(count);
    }
  }

  private void createTable() {
    tables.add(new TableWorkload(database, scenario.tables().get(tables.size()), random, trace));
  }
}
