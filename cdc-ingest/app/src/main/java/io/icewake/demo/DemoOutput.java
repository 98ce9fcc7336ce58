package io.icewake.demo;

import io.icewake.postgres.local.LocalPostgres;
import io.icewake.state.PipelineState;
import io.icewake.state.TableCheckpoint;
import io.icewake.text.ShellQuoting;
import io.icewake.text.Units;
import io.icewake.writer.WriterStats;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.Locale;
import java.util.function.ToLongFunction;
import org.apache.iceberg.IcebergBuild;

/** Everything that the demo prints. */
final class DemoOutput {
  private static final String FIGURES = "  %-12s %8s %9s %13s %13s %11s";
  private static final String SPARK =
      """
        spark-sql --packages org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:%s \\
          --conf spark.sql.catalog.icewake=org.apache.iceberg.spark.SparkCatalog \\
          --conf spark.sql.catalog.icewake.type=rest \\
          --conf spark.sql.catalog.icewake.uri=%s \\
          -e 'select status, count(*), sum(total) from icewake.public.orders group by status'\
      """;

  private final PrintWriter out;

  DemoOutput(PrintWriter out) {
    this.out = out;
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation is not among the dependencies.
  void say(String format, Object... arguments) {
    out.println(String.format(Locale.ROOT, format, arguments));
    out.flush();
  }

  void serverStarted(LocalPostgres server) {
    say(
        "Started a throwaway PostgreSQL %d on %s:%d, with a small shop in it.",
        server.programs().major(), LocalPostgres.HOST, server.port());
  }

  void settings(String text) {
    say("icewake needs no more than this file:%n%n%s", text.indent(2));
  }

  void copied(PipelineState state) {
    say(
        "Copied %,d rows of %d tables into Iceberg.",
        total(state, WriterStats::rows), state.tables().size());
  }

  void shopOpens() {
    say("%nThe shop opens, and icewake commits its changes every second. Its key index knows");
    say("where each row is, so it deletes old rows by position, which is cheap for readers.");
    say("Equality deletes are only for keys that outgrow the index. A new row needs neither.%n");
    heading("transactions");
  }

  void progress(long transactions, PipelineState state) {
    say("%s", figures(Units.number(transactions), figure -> total(state, figure)));
  }

  void tables(PipelineState state) {
    say("");
    heading("table");
    for (TableCheckpoint table : state.tables()) {
      WriterStats stats = table.figures().writer();
      say("%s", figures(table.source().table(), figure -> figure.applyAsLong(stats)));
    }
  }

  void explainHowToQuery() {
    say("%nTo query the tables yourself, run `icewake demo --keep`. It leaves everything running,");
    say("serves a status page, and prints this command for Spark 4.1 with the port filled in:%n");
    say(SPARK, IcebergBuild.version(), "http://127.0.0.1:PORT");
    say("%n`icewake reader-config` prints the settings for Trino and PyIceberg too.");
    say("%nTo mirror a database of your own, start with `icewake init URL`.");
  }

  void explainKept(LocalPostgres server, Path settings, String url) {
    String launcher = ShellQuoting.word(Path.of(System.getProperty("icewake.launcher", "icewake")));
    say("%nWatch it on the status page:%n%n  %s/", url);
    say("%nQuery the mirror with Spark 4.1:%n");
    say(SPARK, IcebergBuild.version(), url);
    say("%nOr get the settings for trino, spark or pyiceberg:%n");
    say("  %s reader-config trino --config %s", launcher, ShellQuoting.word(settings));
    say("%nChange the source:%n");
    say(
        "  psql -h %s -p %d -U %s %s",
        ShellQuoting.word(server.folder()),
        server.port(),
        LocalPostgres.SUPERUSER,
        DemoShop.DATABASE);
    say("%nSee how the pipeline is doing:%n");
    say("  %s status --config %s", launcher, ShellQuoting.word(settings));
    say("%nThe shop stays open. Ctrl-C stops it and removes everything.%n");
    heading("transactions");
  }

  private void heading(String first) {
    say(FIGURES, first, "rows", "changes", "by position", "by equality", "neither");
  }

  private static String figures(String first, ToLongFunction<ToLongFunction<WriterStats>> value) {
    return FIGURES.formatted(
        first,
        Units.number(value.applyAsLong(WriterStats::rows)),
        Units.number(value.applyAsLong(WriterStats::changes)),
        Units.number(value.applyAsLong(WriterStats::positionDeletes)),
        Units.number(value.applyAsLong(WriterStats::equalityDeletes)),
        Units.number(value.applyAsLong(WriterStats::deletesAvoided)));
  }

  private static long total(PipelineState state, ToLongFunction<WriterStats> figure) {
    return state.tables().stream().map(table -> table.figures().writer()).mapToLong(figure).sum();
  }
}
