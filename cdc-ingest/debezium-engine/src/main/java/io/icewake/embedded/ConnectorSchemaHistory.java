package io.icewake.embedded;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.text.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * A connector's schema history. Debezium adds to it before it sends any later record, and recovers
 * only the entries up to its offset, so whatever is here now serves every position given so far.
 */
public final class ConnectorSchemaHistory {
  /** These define no table, and may hold a password or its hash. */
  private static final Pattern ACCOUNTS =
      Pattern.compile(
          "(?is)(\\s|/\\*.*?\\*/|(--|#)[^\\n]*)*+"
              + "(grant|revoke|set\\s+password|change\\s+(master|replication)"
              + "|(create|alter|drop|rename)\\s+(or\\s+replace\\s+)?(public\\s+)?"
              + "(user|role|login|server|credential|database\\s+link))\\b");

  /** As in the address of a table that lives on another server. */
  private static final Pattern PASSWORD = Pattern.compile("(://[^\\s:/@']*):[^\\s']*@");

  private final Set<String> entries = new LinkedHashSet<>();
  private @Nullable String stored;

  /** Reads {@link #stored}. */
  public static ConnectorSchemaHistory of(String stored) {
    ConnectorSchemaHistory history = new ConnectorSchemaHistory();
    try (InputStream in =
        new GZIPInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(stored)))) {
      new String(in.readAllBytes(), UTF_8).lines().forEach(history.entries::add);
      return history;
    } catch (IOException | IllegalArgumentException e) {
      throw new SetupException(
          StandardErrorCode.STATE_DAMAGED,
          "The schema history in the state table is damaged.",
          "Run `icewake resync --all`.");
    }
  }

  public synchronized Optional<String> stored() {
    if (stored == null && !entries.isEmpty()) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      try (OutputStream out = new GZIPOutputStream(bytes)) {
        out.write(String.join("\n", entries).getBytes(UTF_8));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      stored = Base64.getEncoder().encodeToString(bytes.toByteArray());
    }
    return Optional.ofNullable(stored);
  }

  /** Each as JSON. */
  public synchronized List<String> entries() {
    return List.copyOf(entries);
  }

  /** A replay of the log brings an entry again, and it is then left out. */
  public synchronized void add(String json) {
    ObjectNode entry = Json.read(json, ObjectNode.class, "the connector's schema history");
    String statement = entry.path("ddl").asText();
    if (ACCOUNTS.matcher(statement).lookingAt()) {
      return;
    }
    if (!statement.isEmpty()) {
      entry.put("ddl", PASSWORD.matcher(statement).replaceAll("$1@"));
    }
    entry.put("ts_ms", 0);
    if (entries.add(entry.toString())) {
      stored = null;
    }
  }
}
