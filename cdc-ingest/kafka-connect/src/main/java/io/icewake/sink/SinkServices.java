package io.icewake.sink;

import io.icewake.apply.WriterSettings;
import io.icewake.catalog.Catalogs;
import io.icewake.concurrent.ThreadWorkers;
import io.icewake.concurrent.Workers;
import io.icewake.writer.table.TableWriters;
import java.time.Clock;
import java.util.function.Supplier;
import org.apache.iceberg.catalog.Catalog;
import org.jspecify.annotations.Nullable;

/** What the tables of one task share, from any thread. It connects when first used. */
final class SinkServices implements AutoCloseable {
  private final SinkSettings settings;
  private final Supplier<Catalog> catalogs;
  private final TopicAdmin topics;
  private final Workers workers;
  private final Clock clock;
  private final TopicTables topicTables = new TopicTables(this::catalog);
  private @Nullable Catalog catalog;
  private @Nullable TableWriters writers;

  SinkServices(
      SinkSettings settings,
      Supplier<Catalog> catalogs,
      TopicAdmin topics,
      Workers workers,
      Clock clock) {
    this.settings = settings;
    this.catalogs = catalogs;
    this.topics = topics;
    this.workers = workers;
    this.clock = clock;
  }

  static SinkServices open(SinkSettings settings) {
    return new SinkServices(
        settings,
        () -> Catalogs.open(settings.common().target()),
        new KafkaTopicAdmin(settings.kafka()),
        new ThreadWorkers(),
        Clock.systemUTC());
  }

  static Thread startDaemon(Runnable work, String name) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  SinkSettings settings() {
    return settings;
  }

  synchronized Catalog catalog() {
    if (catalog == null) {
      catalog = catalogs.get();
    }
    return catalog;
  }

  /** With no epoch: a shard's last commit fences its earlier writers. */
  synchronized TableWriters writers() {
    if (writers == null) {
      writers = WriterSettings.writers(settings.common(), catalog(), 0, clock);
    }
    return writers;
  }

  TopicTables topicTables() {
    return topicTables;
  }

  TopicAdmin topics() {
    return topics;
  }

  Workers workers() {
    return workers;
  }

  Clock clock() {
    return clock;
  }

  @Override
  public void close() {
    workers.close();
    topics.close();
    synchronized (this) {
      if (catalog != null) {
        Catalogs.close(catalog);
      }
    }
  }
}
