package io.icewake.readers;

import io.icewake.catalog.Catalogs;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.iceberg.IcebergBuild;

/** Spark takes Iceberg's properties as they are. */
final class SparkSettings {
  private static final String CATALOG = "spark.sql.catalog." + Catalogs.NAME;

  private SparkSettings() {}

  static List<String> lines(ReaderProperties access) {
    String packages = "org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:" + IcebergBuild.version();
    if (access.isOnS3() || access.type().equals("glue")) {
      packages += ",org.apache.iceberg:iceberg-aws-bundle:" + IcebergBuild.version();
    }
    if (access.type().equals("jdbc")) {
      packages += ",org.postgresql:postgresql:42.7.13";
    }
    Map<String, String> settings = new TreeMap<>();
    settings.put(CATALOG, "org.apache.iceberg.spark.SparkCatalog");
    // Otherwise a session that keeps querying a table never sees its later commits.
    settings.put(CATALOG + ".cache-enabled", "false");
    if (access.isOnS3()) {
      settings.put(CATALOG + ".io-impl", "org.apache.iceberg.aws.s3.S3FileIO");
    }
    access.properties().forEach((key, value) -> settings.put(CATALOG + "." + key, value));
    // Iceberg's REST client reads variables itself, in any version of Spark.
    String reference = access.type().equals("rest") ? "env:%s" : "${env:%s}";
    access
        .secrets()
        .forEach((key, name) -> settings.put(CATALOG + "." + key, reference.formatted(name)));

    List<String> lines = new ArrayList<>(PropertyLines.variablesNote(access.secrets().values()));
    lines.add("# Save as icewake.conf, and query icewake.SCHEMA.TABLE in Spark 4.1:");
    lines.add("#   spark-sql --properties-file icewake.conf --packages " + packages);
    lines.addAll(PropertyLines.of(settings));
    return lines;
  }
}
