package io.icewake.embedded;

import io.debezium.config.Configuration;
import io.debezium.spi.storage.OffsetStorageReader;
import io.debezium.spi.storage.OffsetStorageWriter;
import io.debezium.spi.storage.OffsetStore;
import io.debezium.spi.storage.OffsetStoreProvider;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The engine's view of the checkpoint. It starts with the checkpoint's offset, and the engine is
 * told only of offsets that a later checkpoint holds, so a flush has nothing left to store.
 * PostgreSQL's connector confirms to its slot whatever it reads here.
 */
public final class CheckpointOffsetStore
    implements OffsetStore, OffsetStorageReader, OffsetStorageWriter {
  static final String NAME = "icewake";

  private ConnectorOffset offset;
  private boolean unflushed;

  /** How the engine finds its store, through {@link java.util.ServiceLoader}. */
  public static final class Provider implements OffsetStoreProvider {
    @Override
    public String getName() {
      return NAME;
    }

    @Override
    public OffsetStore create(Configuration config) {
      String engine = config.getString(EngineRegistry.ENGINE_ID);
      return EngineRegistry.lookup(engine, CheckpointOffsetStore.class);
    }
  }

  CheckpointOffsetStore(ConnectorOffset start) {
    offset = start;
  }

  @Override
  public synchronized <T> @Nullable Map<String, Object> offset(Map<String, T> partition) {
    return offset.partition().equals(partition) ? offset.restored() : null;
  }

  @Override
  public synchronized void offset(Map<String, ?> partition, Map<String, ?> values) {
    offset = new ConnectorOffset(partition, values);
    unflushed = true;
  }

  @Override
  public synchronized <T> Map<Map<String, T>, Map<String, Object>> offsets(
      Collection<Map<String, T>> partitions) {
    Map<Map<String, T>, Map<String, Object>> found = new HashMap<>();
    partitions.stream()
        .filter(offset.partition()::equals)
        .forEach(partition -> found.put(partition, offset.restored()));
    return found;
  }

  @Override
  public synchronized boolean beginFlush(long timeout, TimeUnit unit) {
    boolean needed = unflushed;
    unflushed = false;
    return needed;
  }

  @Override
  public synchronized void cancelFlush() {
    unflushed = true;
  }

  @Override
  public Future<Void> doFlush(Callback<Void> callback) {
    return CompletableFuture.completedFuture(null);
  }

  @Override
  public OffsetStorageReader createReader(String namespace) {
    return this;
  }

  @Override
  public OffsetStorageWriter createWriter(String namespace) {
    return this;
  }

  @Override
  public Future<Map<ByteBuffer, ByteBuffer>> get(Collection<ByteBuffer> keys) {
    throw new UnsupportedOperationException("Offsets are read through createReader");
  }

  @Override
  public Future<Void> set(Map<ByteBuffer, ByteBuffer> values, Callback<Void> callback) {
    throw new UnsupportedOperationException("Offsets are written through createWriter");
  }

  @Override
  public void configure(Configuration config) {}

  @Override
  public void start() {}

  @Override
  public void stop() {}
}
