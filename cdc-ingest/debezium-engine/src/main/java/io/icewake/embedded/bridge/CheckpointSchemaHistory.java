package io.icewake.embedded.bridge;

import io.debezium.document.DocumentReader;
import io.debezium.document.DocumentWriter;
import io.debezium.relational.history.AbstractSchemaHistory;
import io.debezium.relational.history.HistoryRecord;
import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.embedded.EngineRegistry;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Consumer;

/** Keeps a connector's schema history where the checkpoint takes it from. */
public final class CheckpointSchemaHistory extends AbstractSchemaHistory {
  @Override
  protected void storeRecord(HistoryRecord record) {
    try {
      history().add(DocumentWriter.defaultWriter().write(record.document()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  protected void recoverRecords(Consumer<HistoryRecord> records) {
    try {
      for (String entry : history().entries()) {
        records.accept(new HistoryRecord(DocumentReader.defaultReader().read(entry)));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A database with no table has an empty history, which is not a lost one. */
  @Override
  public boolean exists() {
    return true;
  }

  @Override
  public boolean storageExists() {
    return true;
  }

  private ConnectorSchemaHistory history() {
    String engine = config.getString(CONFIGURATION_FIELD_PREFIX_STRING + EngineRegistry.ENGINE_ID);
    return EngineRegistry.lookup(engine, ConnectorSchemaHistory.class);
  }
}
