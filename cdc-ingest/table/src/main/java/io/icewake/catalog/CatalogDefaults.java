package io.icewake.catalog;

import io.icewake.config.TargetSettings;
import io.icewake.writer.files.LocalFileIO;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.CatalogProperties;

/** The catalog properties that icewake sets unless the settings do. */
final class CatalogDefaults {
  private static final String S3 = "org.apache.iceberg.aws.s3.S3FileIO";
  private static final String ADLS = "org.apache.iceberg.azure.adlsv2.ADLSFileIO";

  /** Most catalogs would use Hadoop's file systems, which are not in the package. */
  private static final Map<String, String> STORES =
      Map.of(
          "file", LocalFileIO.class.getName(),
          "s3", S3,
          "s3a", S3,
          "s3n", S3,
          "gs", "org.apache.iceberg.gcp.gcs.GCSFileIO",
          "abfs", ADLS,
          "abfss", ADLS,
          "wasb", ADLS,
          "wasbs", ADLS);

  private CatalogDefaults() {}

  static Map<String, String> of(TargetSettings target) {
    Map<String, String> defaults = new HashMap<>();
    String warehouse = target.warehouse();
    defaults.put(CatalogProperties.WAREHOUSE_LOCATION, warehouse);
    String store = STORES.get(warehouse.substring(0, Math.max(0, warehouse.indexOf(':'))));
    if (store != null) {
      defaults.put(CatalogProperties.FILE_IO_IMPL, store);
    }
    String uri = target.catalog().getOrDefault(CatalogProperties.URI, "");
    if (uri.matches("(jdbc:(?!sqlite:)|thrift:).*")) {
      // With Iceberg's two connections, two tables whose commits hang would stop all the others.
      defaults.put(CatalogProperties.CLIENT_POOL_SIZE, "8");
    }
    // A catalog that falls silent must become an outage, and not a wait without end.
    if (uri.startsWith("jdbc:postgresql:")) {
      defaults.put("jdbc.socketTimeout", "60");
    } else if (uri.startsWith("http")) {
      defaults.put("rest.client.connection-timeout-ms", "10000");
      defaults.put("rest.client.socket-timeout-ms", "60000");
      // Each report would be one more round trip.
      defaults.put("rest-metrics-reporting-enabled", "false");
    }
    return defaults;
  }
}
