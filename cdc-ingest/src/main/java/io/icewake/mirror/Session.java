package io.icewake.mirror;

import io.icewake.config.Settings;
import io.icewake.source.Source;
import io.icewake.writer.table.TableWriters;
import java.time.Clock;
import org.apache.iceberg.catalog.Catalog;

/** What all tables share, from one connection to the source until the next failure. */
public record Session(
    Settings settings,
    Catalog catalog,
    Source source,
    TableWriters writers,
    Workers workers,
    Clock clock) {}
