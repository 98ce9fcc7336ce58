package io.icewake.postgres.catalog;

import io.icewake.postgres.types.Converter;
import io.icewake.writer.Column;
import io.icewake.writer.TableShape;
import java.util.List;
import java.util.Optional;

/**
 * A table's columns at one moment, in order of number, which is also their order in the log.
 *
 * @param highest the greatest column number known to have been given out by then
 * @param key column numbers; empty for a table with no key
 */
public record Columns(
    List<Attribute> attributes, int highest, Identity identity, List<Integer> key) {

  /**
   * What the log says of an old row.
   *
   * @param kind as {@code pg_class.relreplident}
   * @param numbers its columns, ascending; empty if it is the whole row
   */
  public record Identity(char kind, List<Integer> numbers) {
    public static final char FULL = 'f';
  }

  public Optional<Attribute> find(int number) {
    return attributes.stream().filter(attribute -> attribute.number() == number).findFirst();
  }

  public TableShape shape() {
    List<Integer> numbers = attributes.stream().map(Attribute::number).toList();
    return new TableShape(
        attributes.stream()
            .map(one -> new Column(one.number(), one.name(), one.type().iceberg()))
            .toList(),
        key.stream().map(numbers::indexOf).toList());
  }

  /** One for each column. */
  public Converter[] converters() {
    return attributes.stream()
        .map(one -> new Converter(one.type(), key.contains(one.number())))
        .toArray(Converter[]::new);
  }
}
