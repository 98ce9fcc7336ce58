package io.icewake.it.harness;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.apache.iceberg.Table;

/** Two pipelines on one database, which differ only in their name and their reader. */
public final class ReaderPair {
  private final List<String> readers = new ArrayList<>(List.of("native", "debezium"));
  private final List<Product> products;
  private final List<Command> commands = new ArrayList<>();
  private final List<Command> past = new ArrayList<>();

  /** The name must be unique on the server. */
  public ReaderPair(String name, Supplier<Product> product) {
    products =
        List.of(product.get().set("name", name + "_a"), product.get().set("name", name + "_b"));
  }

  /** Starts both daemons, or any other command. */
  public ReaderPair start(String... arguments) {
    commands.clear();
    for (int i = 0; i < products.size(); i++) {
      commands.add(products.get(i).set("source.reader", readers.get(i)).command(arguments));
    }
    past.addAll(commands);
    return this;
  }

  /** The commands that were started last. */
  public List<Command> commands() {
    return List.copyOf(commands);
  }

  public void assertExit(int code) {
    commands.forEach(command -> command.assertExit(code));
  }

  public void terminate() {
    commands.forEach(Command::terminate);
    assertExit(0);
  }

  /** From the next start on, each pipeline has the other's reader. */
  public void switchReaders() {
    Collections.reverse(readers);
  }

  public void forEach(BiConsumer<Product, Command> action) {
    for (int i = 0; i < products.size(); i++) {
      try {
        action.accept(products.get(i), commands.get(i));
      } catch (AssertionError e) {
        throw new AssertionError("With the " + readers.get(i) + " reader: " + e.getMessage(), e);
      }
    }
  }

  /** Shows that a table's changes came through the log, where a new copy would hide a fault. */
  public void assertNeverCopiedAgain(String table) {
    assertNeverLogged(table + " is copied again");
  }

  public void assertNeverLogged(String text) {
    assertThat(past).extracting(Command::output).noneMatch(output -> output.contains(text));
  }

  /** Compares the types, the key and the rows of both mirrors, but for some columns. */
  public void assertSame(String table, Collection<String> ignored) {
    List<Content> both =
        products.stream().map(one -> Content.of(one.mirror().table(table), ignored)).toList();
    assertThat(both.get(1).types()).as("the types of %s", table).isEqualTo(both.get(0).types());
    assertThat(both.get(1).rows()).as("the rows of %s", table).isEqualTo(both.get(0).rows());
  }

  private record Content(Map<String, String> types, Map<List<String>, Long> rows) {
    static Content of(Table table, Collection<String> ignored) {
      Map<String, String> types = new TreeMap<>();
      table
          .schema()
          .columns()
          .forEach(
              column -> {
                boolean key = table.schema().identifierFieldIds().contains(column.fieldId());
                types.put(column.name(), column.type() + (key ? " key" : ""));
              });
      types.keySet().removeAll(ignored);
      Rows rows = WarehouseReader.rows(table).select(types.keySet().toArray(String[]::new));
      return new Content(types, rows.values().stream().collect(groupingBy(row -> row, counting())));
    }
  }
}
