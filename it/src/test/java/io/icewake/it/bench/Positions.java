package io.icewake.it.bench;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.postgres.connection.WalPosition;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToLongFunction;

/** Follows how far each table has come, from the catalog, as any reader would see it. */
final class Positions implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final Connection catalog;
  private final ToLongFunction<String> place;
  private final Set<String> read = new HashSet<>();
  private final Map<String, Long> positions = new HashMap<>();

  Positions(Path warehouse) throws SQLException {
    this(warehouse, text -> WalPosition.parse(text).lsn());
  }

  /** Takes a way to tell how far a stored position is. */
  Positions(Path warehouse, ToLongFunction<String> place) throws SQLException {
    this.place = place;
    catalog =
        DriverManager.getConnection(
            "jdbc:sqlite:" + warehouse.resolve("catalog.db") + "?busy_timeout=30000");
  }

  /** The place in the source's log of each table that exists. */
  Map<String, Long> now() throws SQLException, IOException {
    List<String> locations = new ArrayList<>();
    try (Statement statement = catalog.createStatement();
        ResultSet result =
            statement.executeQuery(
                "select metadata_location from iceberg_tables where table_namespace = 'public'")) {
      while (result.next()) {
        locations.add(result.getString(1));
      }
    }
    for (String location : locations) {
      if (read.add(location)) {
        JsonNode properties =
            JSON.readTree(Path.of(location.substring("file:".length())).toFile()).get("properties");
        positions.put(
            properties.get("icewake.source-table").asText(),
            place.applyAsLong(properties.get("icewake.position").asText()));
      }
    }
    return positions;
  }

  boolean havePassed(Map<String, Long> places) throws SQLException, IOException {
    Map<String, Long> now = now();
    return places.entrySet().stream()
        .allMatch(wanted -> now.getOrDefault(wanted.getKey(), -1L) >= wanted.getValue());
  }

  @Override
  public void close() throws SQLException {
    catalog.close();
  }
}
