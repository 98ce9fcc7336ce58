package io.icewake.it.sink;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.icewake.it.Links;
import io.icewake.it.harness.Kafka;
import io.icewake.it.harness.TestHarness;
import io.icewake.testing.Database;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;

/** The workers' folder of plug-ins, with the sink's archive and Debezium's connector. */
record Plugins(Path folder) {
  private static final String NAME =
      "icewake-kafka-connect-" + System.getProperty("icewake.version");

  /** Unpacks the archive as the manual says. */
  static Plugins install(Path folder) throws IOException {
    try (FileSystem zip =
            FileSystems.newFileSystem(
                TestHarness.CHECKOUT.resolve("cdc-ingest/target/" + NAME + ".zip"));
        Stream<Path> entries = Files.walk(zip.getPath(NAME))) {
      for (Path entry : entries.toList()) {
        Files.copy(entry, folder.resolve(entry.toString()));
      }
    }
    assertThat(folder.resolve(NAME + "/lib").toFile().list())
        .noneMatch(jar -> jar.matches("(connect|kafka|debezium|slf4j)-.*"))
        .noneMatch(jar -> jar.matches("icewake-(app|engine|source-(?!api)).*"));
    assertThat(Links.broken(folder.resolve(NAME + "/doc"))).isEmpty();
    Path debezium = Files.createDirectory(folder.resolve("debezium"));
    for (Path jar : Kafka.jars("debezium-source")) {
      if (!jar.getFileName().toString().matches("(connect|kafka|slf4j|jakarta)[-.].*")) {
        Files.copy(jar, debezium.resolve(jar.getFileName()));
      }
    }
    return new Plugins(folder);
  }

  /** The archive's example for Debezium, on this database. */
  Map<String, String> source(Database source) throws IOException {
    Map<String, String> settings = example("source");
    settings.put("database.hostname", "127.0.0.1");
    settings.put("database.port", Integer.toString(source.server().port()));
    settings.put("database.user", "postgres");
    settings.put("database.password", source.server().password());
    settings.put("database.dbname", source.name());
    settings.put("slot.name", source.name());
    return settings;
  }

  /** The archive's example for the sink, on this broker and a local warehouse. */
  Map<String, String> sink(Kafka kafka, Path warehouse) throws IOException {
    Map<String, String> settings = example("sink");
    settings.keySet().removeIf(key -> key.startsWith("target."));
    settings.put("kafka.bootstrap.servers", kafka.address());
    settings.put("target.warehouse", warehouse.toString());
    return settings;
  }

  private Map<String, String> example(String which) throws IOException {
    return new ObjectMapper()
        .readValue(
            folder.resolve(NAME + "/etc/kafka-connect-" + which + ".json").toFile(),
            new TypeReference<HashMap<String, String>>() {});
  }
}
