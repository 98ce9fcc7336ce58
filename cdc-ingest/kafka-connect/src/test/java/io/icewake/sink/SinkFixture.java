package io.icewake.sink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.kafka.connect.errors.ConnectException;
import org.junit.jupiter.api.AfterEach;
import org.slf4j.LoggerFactory;

/** A cluster with a topic of two partitions, and what its tests ask of it. */
abstract class SinkFixture {
  final FakeCluster cluster = new FakeCluster(2);
  final FakeSource source = cluster.source;
  final FakeTopic topic = cluster.topic;

  @AfterEach
  void close() {
    cluster.close();
  }

  FakeWorker mirrorTenRows() {
    source.insert(IntStream.range(0, 10).toArray());
    FakeWorker worker = cluster.start(0, 1);
    cluster.run(worker);
    assertThat(cluster.records()).hasSize(10);
    return worker;
  }

  int keyIn(int partition, int least) {
    return IntStream.iterate(least, id -> id + 1)
        .filter(id -> topic.partitionOf(FakeSource.key(id)) == partition)
        .findFirst()
        .orElseThrow();
  }

  Object bodyOf(int id) {
    return cluster.records().stream()
        .filter(row -> row.getField("id").equals(id))
        .findFirst()
        .orElseThrow()
        .getField("body");
  }

  long end(int partition) {
    return topic.end(FakeTopic.partition(partition));
  }

  /** Changes a setting, at which Connect restarts the tasks, and lets them catch up. */
  FakeWorker restartWith(String setting, String value) {
    cluster.close();
    cluster.properties.put(setting, value);
    FakeWorker worker = cluster.start(0, 1);
    cluster.run(worker);
    return worker;
  }

  /** Runs the workers, and returns the last reason that the log gives for a paused partition. */
  String heldBack() {
    return lastLogged(" is paused. ");
  }

  String lastLogged(String words) {
    Logger logger = (Logger) LoggerFactory.getLogger(AssignedPartition.class);
    ListAppender<ILoggingEvent> log = new ListAppender<>();
    log.start();
    logger.addAppender(log);
    try {
      cluster.runAll();
    } finally {
      logger.detachAppender(log);
    }
    return log.list.stream()
        .map(ILoggingEvent::getFormattedMessage)
        .filter(message -> message.contains(words))
        .reduce((earlier, later) -> later)
        .orElseThrow();
  }

  /** Runs the workers until one fails, and returns its status. */
  String failure() {
    return catchThrowableOfType(ConnectException.class, cluster::runAll).getMessage();
  }

  /** The name and value of the first setting in a message that begins so. */
  static String[] setting(String message, String start) {
    Matcher found = Pattern.compile("(" + start + "[\\w.]*)=(\\{.*\\}|\\w+)").matcher(message);
    assertThat(found.find()).as(message).isTrue();
    return new String[] {found.group(1), found.group(2)};
  }

  /** Does as a message says, to the letter. */
  FakeWorker follow(String message, String start) {
    String[] setting = setting(message, start);
    return restartWith(setting[0], setting[1]);
  }

  void assertStops(String... words) {
    assertThatThrownBy(cluster::runAll)
        .isInstanceOf(ConnectException.class)
        .hasMessageContainingAll(words);
  }
}
