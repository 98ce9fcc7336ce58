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
  private final Database database;
  private final Dice dice;
  private final Journal journal;
  private final List<Application> tables = new ArrayList<>();

  Workload(Scenario scenario, Database database, Dice dice, Journal journal) {
    this.scenario = scenario;
    this.database = database;
    this.dice = dice;
    this.journal = journal;
    int planned = scenario.tables().size();
    int atFirst = planned > 1 && dice.chance(0.3) ? planned - 1 : planned;
    while (tables.size() < atFirst) {
      createTable();
    }
    database.commit();
  }

  void transaction() {
    journal.note("transaction " + database.nextPosition());
    if (tables.size() < scenario.tables().size() && dice.chance(0.2)) {
      journal.count(Milestone.NEW_TABLE);
      createTable();
    } else if (dice.chance(0.03)) {
      dice.pick(tables).changeSilently();
    } else {
      Set<Application> touched = new HashSet<>();
      do {
        Application table = dice.pick(tables);
        touched.add(table);
        statement(table);
      } while (dice.chance(0.3));
      if (touched.size() > 1) {
        journal.count(Milestone.SHARED_TRANSACTION);
      }
    }
    database.commit();
  }

  private void statement(Application table) {
    if (dice.chance(0.05)) {
      table.alter();
    } else if (dice.chance(table.plan().isLarge() ? 0.005 : 0.025)) {
      table.truncate();
    } else {
      int scale = table.plan().isLarge() ? 12 : 1;
      int count = scale * (dice.chance(0.1) ? dice.between(15, 40) : dice.between(1, 4));
      if (count * ROW_BYTES > scenario.bufferKibibytes() << 10) {
        journal.count(Milestone.OVERSIZED_TRANSACTION);
      }
      table.changeRows(count);
    }
  }

  private void createTable() {
    tables.add(new Application(database, scenario.tables().get(tables.size()), dice, journal));
  }
}
