package io.icewake.plugin;

import static java.util.Objects.requireNonNull;

import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.ExtendedJson;
import io.icewake.plugin.MongoQueries.FoundDocuments;
import io.icewake.source.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.data.Struct;

/**
 * Gives one collection's updates that have no post-image their documents, as of their own time.
 *
 * <p>One read serves many updates: a document is the same at any time from its update until its
 * next change. So a run of changes is read at its last update's time, and ends where a document
 * changes again. The server keeps its past for some minutes only. Older updates get the present
 * document, and are {@linkplain #readAhead ahead} of the log.
 */
final class MongoLookups {
  private final MongoQueries server;
  private final TableName collection;
  private final List<Update> run = new ArrayList<>();
  private final Map<String, Long> firstUpdates = new HashMap<>();
  private final List<Update> tooOld = new ArrayList<>();
  private long readAhead;

  private record Update(ChangeEnvelope change, String id, long time) {}

  MongoLookups(MongoQueries server, TableName collection) {
    this.server = server;
    this.collection = collection;
  }

  /** Takes each of the collection's changes, in order. */
  void add(ChangeEnvelope change, long time) {
    String id = ((Struct) requireNonNull(change.record().key())).getString("id");
    if (!run.isEmpty() && firstUpdates.getOrDefault(ExtendedJson.id(id), time) < time) {
      readBefore(time);
    }
    if (change.lacksDocument()) {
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
    if (!tooOld.isEmpty()) {
      FoundDocuments found = server.findAfter(collection, ids(tooOld), lastTime(tooOld));
      complete(tooOld, found);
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
    if (tooOld.isEmpty()) {
      server
          .findAt(collection, ids(due), lastTime(due))
          .ifPresentOrElse(found -> complete(due, found), () -> tooOld.addAll(due));
    } else {
      tooOld.addAll(due);
    }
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
