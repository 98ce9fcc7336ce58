package io.icewake.postgres.snapshot;

import io.icewake.config.Settings;
import io.icewake.postgres.catalog.PostgresCatalog;
import io.icewake.postgres.connection.PostgresConnections;
import io.icewake.source.CopyThrottle;
import io.icewake.source.TableName;

/** What all of one source's reads of table rows share. */
public record CopyContext(
    Settings settings, PostgresConnections connections, PostgresCatalog catalog, CopyPacer pacer) {

  public CopyContext(Settings settings, PostgresConnections connections, PostgresCatalog catalog) {
    this(settings, connections, catalog, new CopyPacer(new CopyThrottle(settings.source())));
  }

  ScanFailures failures(TableName table) {
    return new ScanFailures(connections, "copy " + table);
  }
}
