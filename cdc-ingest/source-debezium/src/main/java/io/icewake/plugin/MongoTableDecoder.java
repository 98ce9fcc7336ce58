package io.icewake.plugin;

import io.icewake.failure.Problem;
import io.icewake.plugin.loader.PluginErrorCode;
import io.icewake.source.DataChangeEvent;
import io.icewake.source.RowSchema;
import io.icewake.source.SchemaChangeEvent;
import io.icewake.source.SourceTable;
import io.icewake.source.TableDecoder;
import io.icewake.source.TableName;
import io.icewake.writer.RowChange;
import io.icewake.writer.TableStateException;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/** Follows a collection as any plug-in's table, and also takes its {@link MongoEvent}s. */
final class MongoTableDecoder implements TableDecoder {
  private final TableDecoder plain;
  private final boolean fieldsChanged;
  private final Set<String> lookedAhead = new HashSet<>();

  MongoTableDecoder(TableDecoder plain, MongoFieldRules fields) {
    this.plain = plain;
    SourceTable table = plain.table();
    fieldsChanged = !identity(table).equals(identity(uuid(table), table.name(), fields));
  }

  /** What a collection's description stores: its UUID, and then the rules for its fields. */
  static String identity(String uuid, TableName name, MongoFieldRules fields) {
    return uuid + fields.describe(name);
  }

  private static String identity(SourceTable table) {
    return ((PluginTableDetails) table.details()).identity();
  }

  private static String uuid(SourceTable table) {
    return identity(table).replaceFirst("(?s) .*", "");
  }

  @Override
  public SourceTable table() {
    return plain.table();
  }

  @Override
  public Optional<String> follow(RowSchema schema) {
    return plain.follow(schema);
  }

  @Override
  public Optional<String> reconcile(SourceTable polled) {
    // Other field rules are for copyWanted to tell.
    return uuid(polled).equals(uuid(table())) ? Optional.empty() : plain.reconcile(polled);
  }

  @Override
  public Optional<String> apply(SchemaChangeEvent event) {
    if (event instanceof MongoEvent.LookedAhead) {
      lookedAhead.add(event.tableId());
    } else if (event instanceof MongoEvent.LookupsPassed) {
      lookedAhead.remove(event.tableId());
    } else if (event instanceof MongoEvent.LookupsLost) {
      return Optional.of("it was dropped or renamed before its last updates could be read");
    } else if (event instanceof MongoEvent.ChangesRefused refused) {
      Problem problem = refused.problem();
      throw new TableStateException(
          PluginErrorCode.valueOf(problem.code()), problem.cause(), problem.fix());
    } else {
      return plain.apply(event);
    }
    return Optional.empty();
  }

  @Override
  public boolean isAheadOfLog() {
    return !lookedAhead.isEmpty();
  }

  @Override
  public Optional<String> copyWanted() {
    return fieldsChanged
        ? Optional.of("its entries in field.exclude.list or field.renames have changed")
        : Optional.empty();
  }

  @Override
  public RowChange decode(DataChangeEvent row) {
    return plain.decode(row);
  }
}
