package io.icewake.plugin;

import static java.util.Objects.requireNonNull;

import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.ExtendedJson;
import io.icewake.plugin.MongoQueries.FoundDocuments;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.connect.data.Struct;

/**
 * Gives one collection's updates that have no post-image their documents, as of their own time.
 *
 * <p>One read serves many updates: a document is the same at any time from its update until its
 * next change. So a run of changes is read at its last update's time, and ends where a document
 * changes again. The server keeps its past for some minutes only. Older updates get the present
 * document, and are {@linkplain #readAhead ahead} of the log.
 *
 * <p>All updates up to such a read, the horizon, are then read as of it too. A read for each change
 * of a busy document might be too slow to leave the edge of the server's past, and each new read of
 * the present would put the end of the wait off again.
 */
final class MongoLookups {
  private final MongoQueries server;
  private final TableName collection;
  private final long horizon;
  private final Set<String> deleted = new HashSet<>();
  private final List<Update> run = new ArrayList<>();
  private final Map<String, Long> firstUpdates = new HashMap<>();
  private final List<Update> ahead = new ArrayList<>();
  private long readAhead;

  private record Update(ChangeEnvelope change, String id, long time) {}

  /** Takes the {@link #readAhead} of an earlier batch that the log has yet to pass, or 0. */
  MongoLookups(MongoQueries server, TableName collection, long horizon) {
    this.horizon = horizon;
    this.server = server;
    this.collection = collection;
  }

  /** Takes each of the collection's changes, in order. */
  void add(ChangeEnvelope change, long time) {
    String id = ((Struct) requireNonNull(change.record().key())).getString("id");
    if (!run.isEmpty() && firstUpdates.getOrDefault(ExtendedJson.id(id), time) < time) {
      readBefore(time);
    }
    if (change.operation() == ChangeEnvelope.Operation.DELETE) {
      deleted.add(ExtendedJson.id(id));
    } else if (change.lacksDocument() && time <= horizon) {
      ahead.add(new Update(change, id, time));
    } else if (change.lacksDocument()) {
      enter(new Update(change, id, time));
    }
  }

  /**
   * Completes all updates. One whose document is deleted by then stays without.
   *
   * @param end the time of the log's last record, of which more changes may follow
   */
  void finish(long end) {
    readBefore(end);
    readBefore(Long.MAX_VALUE);
    if (!ahead.isEmpty()) {
      List<String> ids = ids(ahead);
      Optional<FoundDocuments> atHorizon =
          isPastHorizon() ? Optional.empty() : server.findAt(collection, ids, horizon);
      FoundDocuments found =
          atHorizon.orElseGet(() -> server.findAfter(collection, ids, lastTime(ahead)));
      complete(ahead, found);
      readAhead = found.time();
    }
  }

  /** The time that the log must pass for all these documents to be true. 0 if they already are. */
  long readAhead() {
    return readAhead;
  }

  private void enter(Update update) {
    run.add(update);
    firstUpdates.putIfAbsent(ExtendedJson.id(update.id), update.time);
  }

  private void readBefore(long time) {
    List<Update> due = run.stream().filter(update -> update.time < time).toList();
    if (due.isEmpty()) {
      return;
    }
    List<Update> rest = List.copyOf(run.subList(due.size(), run.size()));
    run.clear();
    firstUpdates.clear();
    rest.forEach(this::enter);
    Optional<FoundDocuments> exact =
        isPastHorizon() ? Optional.empty() : server.findAt(collection, ids(due), lastTime(due));
    exact
        .filter(found -> due.stream().allMatch(update -> accountsFor(found, update)))
        .ifPresentOrElse(found -> complete(due, found), () -> ahead.addAll(due));
  }

  /** Whether an update could be read neither at its own time nor at the horizon. */
  private boolean isPastHorizon() {
    return !ahead.isEmpty() && lastTime(ahead) > horizon;
  }

  /** A server may take a collection that has since been dropped for one that was always empty. */
  private boolean accountsFor(FoundDocuments found, Update update) {
    return found.byId().containsKey(update.id) || deleted.contains(ExtendedJson.id(update.id));
  }

  private static void complete(List<Update> updates, FoundDocuments found) {
    updates.forEach(update -> update.change.value().put("after", found.byId().get(update.id)));
  }

  private static List<String> ids(List<Update> updates) {
    return updates.stream().map(Update::id).distinct().toList();
  }

  private static long lastTime(List<Update> updates) {
    return updates.get(updates.size() - 1).time;
  }
}
