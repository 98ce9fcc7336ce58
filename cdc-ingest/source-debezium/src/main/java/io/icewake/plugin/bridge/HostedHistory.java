package io.icewake.plugin.bridge;

import io.debezium.document.DocumentReader;
import io.debezium.document.DocumentWriter;
import io.debezium.relational.history.AbstractSchemaHistory;
import io.debezium.relational.history.HistoryRecord;
import io.icewake.plugin.host.TaskHost;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Consumer;

/** Keeps a connector's schema history with its host. */
public final class HostedHistory extends AbstractSchemaHistory {
  @Override
  protected void storeRecord(HistoryRecord record) {
    try {
      host().addToHistory(DocumentWriter.defaultWriter().write(record.document()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  protected void recoverRecords(Consumer<HistoryRecord> records) {
    try {
      for (String entry : host().history()) {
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

  private TaskHost host() {
    return TaskHost.of(getClass(), config.getString("schema.history.internal.task"));
  }
}
