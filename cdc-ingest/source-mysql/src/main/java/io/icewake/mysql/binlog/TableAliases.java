package io.icewake.mysql.binlog;

import io.icewake.mysql.ddl.TableEffect;
import io.icewake.mysql.ddl.TableEffect.CreatedIfAbsent;
import io.icewake.mysql.ddl.TableEffect.Removed;
import io.icewake.mysql.ddl.TableEffect.Renamed;
import io.icewake.mysql.ddl.TableEffect.Replaced;
import io.icewake.mysql.position.BinlogPosition;
import io.icewake.mysql.types.ChangedRow;
import io.icewake.source.LogEvent;
import io.icewake.source.SchemaChangeEvent;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gives a renamed table's events under a second id, for any thread.
 *
 * <p>A table's id is its name, so that a schema poll or a scan can tell it without the binlog. Its
 * mirror takes the new id only once a poll has missed the old name, and aliases bridge both gaps.
 * From the RENAME on, a reader repeats the table's events under the old id, for as long as no other
 * table has that name. And once {@link #follow} has found the new name, a reader repeats the events
 * from before the RENAME under the new id.
 */
public final class TableAliases {
  private final List<Alias> aliases = new CopyOnWriteArrayList<>();

  /** The ids that a decoder has been made for. */
  private final Set<String> decoded = ConcurrentHashMap.newKeySet();

  private @Nullable BinlogPosition lastPoll;

  /**
   * An alias as a checkpoint keeps it.
   *
   * @param through empty if it has no end yet
   */
  public record StoredAlias(String name, String id, String after, String through) {}

  /** Between two positions, the events of the table that has one id are also given another. */
  private record Alias(
      String name, String id, BinlogPosition after, @Nullable BinlogPosition through) {
    boolean holdsAfter(BinlogPosition position) {
      return !position.isBefore(after) && (through == null || position.isBefore(through));
    }
  }

  public List<StoredAlias> stored() {
    return aliases.stream()
        .map(
            one ->
                new StoredAlias(
                    one.name,
                    one.id,
                    one.after.text(),
                    one.through == null ? "" : one.through.text()))
        .toList();
  }

  public void restore(List<StoredAlias> stored) {
    for (StoredAlias one : stored) {
      BinlogPosition through = one.through.isEmpty() ? null : BinlogPosition.parse(one.through);
      add(new Alias(one.name, one.id, BinlogPosition.parse(one.after), through));
    }
  }

  /** Forgets the aliases that had ended before a start. */
  public synchronized void startAt(BinlogPosition start) {
    aliases.removeIf(one -> one.through != null && !start.isBefore(one.through));
  }

  /** Forgets all, since the binlog that may have ended them will not be read. */
  public synchronized void clear() {
    aliases.clear();
  }

  public void noteDecoder(String id) {
    decoded.add(id);
  }

  /**
   * Ends the aliases that no mirror needs, and those of a name that was taken with no statement.
   */
  public synchronized void notePoll(Stream<String> ids, BinlogPosition asOf) {
    BinlogPosition last = lastPoll;
    lastPoll = asOf;
    if (aliases.stream().anyMatch(one -> one.through == null)) {
      Set<String> present = ids.collect(Collectors.toSet());
      Predicate<Alias> unused =
          one -> !decoded.contains(one.id) && last != null && one.after.isBefore(last);
      end(
          asOf,
          one ->
              one.through == null
                  && one.after.isBefore(asOf)
                  && (present.contains(one.id) || unused.test(one)));
    }
  }

  /**
   * The id that a table has after some changes, if it was renamed and no other table's events can
   * be taken for its own. Later readers give that id to all its events.
   *
   * @param since a position up to which the table has had all its events under {@code id}
   * @param changes all those after that position
   */
  public synchronized Optional<String> follow(
      String id, BinlogPosition since, List<BinlogSchemaChange> changes) {
    decoded.add(id);
    String name =
        aliases.stream()
            .filter(one -> one.id.equals(id) && one.holdsAfter(since))
            .map(Alias::name)
            .findFirst()
            .orElse(id);
    List<Alias> earlier = new ArrayList<>();
    Set<String> others = new HashSet<>();
    BinlogPosition after = since;
    for (BinlogSchemaChange change : changes) {
      TableEffect effect = change.effect();
      boolean own = List.of(name, SchemaChangeEvent.EVERY_TABLE).contains(effect.tableId());
      if (own && effect instanceof Renamed renamed) {
        earlier.add(new Alias(name, "", after, change.position()));
        name = renamed.to();
        after = change.position();
      } else if (own && !change.position().equals(after) && replaces(effect)) {
        return Optional.empty();
      } else if (!own) {
        others.add(effect.tableId());
      }
    }
    String last = name;
    boolean cutShort =
        aliases.stream()
            .anyMatch(
                one ->
                    one.name.equals(last)
                        && one.id.equals(id)
                        && one.through != null
                        && since.isBefore(one.through));
    if (last.equals(id) || others.contains(last) || cutShort) {
      return Optional.empty();
    }
    earlier.forEach(one -> add(new Alias(one.name, last, one.after, one.through)));
    return Optional.of(last);
  }

  /** Takes one reader's events, of which the first is a commit, and adds their repetitions. */
  EventSink repeating(EventSink sink) {
    List<Alias> holding = new ArrayList<>();
    return (event, bytes) -> {
      if (event instanceof LogEvent.Commit commit) {
        holding.clear();
        for (Alias one : aliases) {
          if (one.holdsAfter((BinlogPosition) commit.position())) {
            holding.add(one);
          }
        }
      }
      if (event instanceof BinlogSchemaChange change) {
        repeat(change, holding).forEach(one -> sink.add(one, bytes));
        learn(change, holding);
        return;
      }
      sink.add(event, bytes);
      for (int i = 0; i < holding.size(); i++) {
        Alias alias = holding.get(i);
        if (event instanceof ChangedRow row && row.tableId().equals(alias.name)) {
          sink.add(row.withTableId(alias.id), bytes);
        } else if (event instanceof LogEvent.Truncate all && all.tableId().equals(alias.name)) {
          sink.add(new LogEvent.Truncate(alias.id, all.timeMicros()), bytes);
        }
      }
    };
  }

  /** No table has an alias's id as its name, so a DROP TABLE IF EXISTS of that name did nothing. */
  private static List<BinlogSchemaChange> repeat(BinlogSchemaChange change, List<Alias> holding) {
    TableEffect effect = change.effect();
    List<BinlogSchemaChange> all = new ArrayList<>();
    if (!(effect instanceof Removed)
        || holding.stream().noneMatch(one -> one.id.equals(effect.tableId()))) {
      all.add(change);
    }
    for (Alias one : holding) {
      if (one.name.equals(effect.tableId()) && !(effect instanceof CreatedIfAbsent)) {
        TableEffect same = effect instanceof Replaced ? new Removed(one.id) : effect.of(one.id);
        all.add(new BinlogSchemaChange(same, change.position(), change.timeMicros()));
      }
    }
    return all;
  }

  /** A replay teaches nothing new. */
  private synchronized void learn(BinlogSchemaChange change, List<Alias> holding) {
    TableEffect effect = change.effect();
    String name = effect.tableId();
    BinlogPosition position = change.position();
    if (effect instanceof Renamed renamed) {
      add(new Alias(renamed.to(), name, position, null));
      holding.stream()
          .filter(one -> one.name.equals(name))
          .forEach(one -> add(new Alias(renamed.to(), one.id, position, null)));
    }
    if (effect instanceof Renamed || effect instanceof Removed || effect instanceof Replaced) {
      end(position, one -> one.name.equals(name) && one.after.isBefore(position));
    }
    if (effect instanceof Replaced || effect instanceof CreatedIfAbsent) {
      end(position, one -> one.id.equals(name));
      holding.removeIf(one -> one.id.equals(name));
    }
  }

  /** An alias that overlaps another of the same table and id only makes that one begin earlier. */
  private synchronized void add(Alias alias) {
    for (int i = 0; i < aliases.size(); i++) {
      Alias known = aliases.get(i);
      if (known.name.equals(alias.name) && known.id.equals(alias.id)) {
        if (known.holdsAfter(alias.after) || known.after.compareTo(alias.after) == 0) {
          return;
        } else if (alias.holdsAfter(known.after)) {
          aliases.set(i, new Alias(known.name, known.id, alias.after, known.through));
          return;
        }
      }
    }
    if (!alias.name.equals(alias.id)) {
      aliases.add(alias);
    }
  }

  private void end(BinlogPosition position, Predicate<Alias> chosen) {
    aliases.replaceAll(
        one ->
            one.holdsAfter(position) && chosen.test(one)
                ? new Alias(one.name, one.id, one.after, position)
                : one);
  }

  private static boolean replaces(TableEffect effect) {
    return effect instanceof Removed
        || effect instanceof Replaced
        || effect instanceof CreatedIfAbsent;
  }
}
