package io.icewake.embedded;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.failure.OutageException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.errors.RetriableException;
import org.apache.kafka.connect.source.SourceConnector;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.source.SourceTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The real engine, with a connector that counts. */
@Timeout(60)
class EmbeddedConnectorTest {
  private static final Map<String, String> PARTITION = Map.of("server", "counter");

  private final Source source = new Source();

  /** What the test sees of the connector's task, and how it steers it. */
  private static final class Source {
    final BlockingQueue<Object> confirmed = new LinkedBlockingQueue<>();
    final CountDownLatch starting = new CountDownLatch(1);
    final CountDownLatch stopped = new CountDownLatch(1);
    volatile CountDownLatch mayStart = new CountDownLatch(0);
    volatile long failsAt = Long.MAX_VALUE;
  }

  @Test
  void theConnectorResumesAtTheCheckpointAndHearsOfNoOffsetButACommittedOne() throws Exception {
    try (EmbeddedConnector connector = start(7)) {
      assertThat(read(connector, 5)).containsExactly(8L, 9L, 10L, 11L, 12L);
      assertThat(source.confirmed).isEmpty();

      connector.commit(offset(9));
      read(connector, 3);
      assertThat(source.confirmed.take()).isEqualTo(9L);

      connector.commit(offset(11));
    }
    source.stopped.await();
    assertThat(source.confirmed).containsExactly(11L);
  }

  @Test
  void aRetriableFailureEndsTheRunAfterTheRecordsBeforeIt() {
    source.failsAt = 3;
    try (EmbeddedConnector connector = start(0)) {
      connector.markRunning();
      assertThat(read(connector, 2)).containsExactly(1L, 2L);
      assertThatThrownBy(() -> read(connector, 1))
          .isInstanceOf(OutageException.class)
          .hasMessageContaining("lost the server");
    }
  }

  @Test
  void anEngineThatIsClosedWhileItStartsStopsItsTask() throws Exception {
    source.mayStart = new CountDownLatch(1);
    EmbeddedConnector connector = start(0);
    source.starting.await();
    Thread closing = new Thread(connector::close);
    closing.start();
    assertThatThrownBy(() -> read(connector, 1)).isInstanceOf(OutageException.class);

    source.mayStart.countDown();

    source.stopped.await();
    closing.join();
    assertThat(source.confirmed).isEmpty();
  }

  private EmbeddedConnector start(int after) {
    Map<String, String> settings =
        Map.of("name", "counter", "connector.class", CountingConnector.class.getName());
    return EmbeddedConnector.start(
        new EngineSettings(
            getClass().getClassLoader(), settings, new ConnectorFailures(text -> text)),
        offset(after),
        new ConnectorSchemaHistory(),
        source);
  }

  /** An int, as JSON gives a small number back. */
  private static ConnectorOffset offset(int number) {
    return new ConnectorOffset(PARTITION, Map.of("number", number));
  }

  private static List<Object> read(EmbeddedConnector connector, int count) {
    List<Object> values = new ArrayList<>();
    while (values.size() < count) {
      connector.poll(Duration.ofSeconds(1)).forEach(record -> values.add(record.value()));
    }
    return values;
  }

  public static final class CountingConnector extends SourceConnector {
    private Map<String, String> settings;

    @Override
    public void start(Map<String, String> properties) {
      settings = properties;
    }

    @Override
    public Class<? extends Task> taskClass() {
      return CountingTask.class;
    }

    @Override
    public List<Map<String, String>> taskConfigs(int most) {
      return List.of(settings);
    }

    @Override
    public void stop() {}

    @Override
    public ConfigDef config() {
      return new ConfigDef();
    }

    @Override
    public String version() {
      return "1";
    }
  }

  /** Like PostgreSQL's, it confirms whatever the offset store has. */
  public static final class CountingTask extends SourceTask {
    private Source source;
    private long number;

    @Override
    public void start(Map<String, String> settings) {
      source = EngineRegistry.lookup(settings.get(EngineRegistry.ENGINE_ID), Source.class);
      source.starting.countDown();
      try {
        source.mayStart.await();
      } catch (InterruptedException e) {
        throw new IllegalStateException(e);
      }
      number = stored();
    }

    @Override
    public List<SourceRecord> poll() {
      if (++number == source.failsAt) {
        throw new RetriableException("lost the server");
      }
      return List.of(new SourceRecord(PARTITION, Map.of("number", number), "t", null, number));
    }

    @Override
    public void commit() {
      source.confirmed.add(stored());
    }

    @Override
    public void stop() {
      source.stopped.countDown();
    }

    @Override
    public String version() {
      return "1";
    }

    private long stored() {
      return (Long) context.offsetStorageReader().offset(PARTITION).get("number");
    }
  }
}
