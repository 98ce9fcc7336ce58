package io.icewake.it.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.writer.RowChange;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.util.DateTimeUtil;

/** The writer on one thread, fed from memory, against Iceberg's plain append of the same rows. */
record WriterAlone(Plan plan, Report report) {
  private static final int COMMITS = 4;

  void run() throws IOException {
    List<Double> writer = new ArrayList<>();
    List<Double> plain = new ArrayList<>();
    int rows = plan.sized(1_000_000, 2000);
    for (int run = 0; run <= plan.runs(); run++) {
      Model model = new Model(rows);
      try (WriterFixture lake = new WriterFixture(plan, model)) {
        Traffic traffic = new Traffic(rows);
        double ours = 0;
        double theirs = 0;
        long changes = 0;
        long appended = 0;
        for (int commit = 0; commit < COMMITS; commit++) {
          List<RowChange> batch = batch(model, traffic, rows / COMMITS);
          Table table = lake.table();
          List<Record> records = records(table, batch);
          changes += batch.size();
          appended += records.size();
          // Neither pays for collecting the rows that were made for them.
          System.gc();
          theirs += appendSeconds(table, records);
          System.gc();
          ours += lake.commit(batch);
        }
        lake.check(model.digest());
        report.progress(
            "writer %,.0f changes/s, append %,.0f rows/s", changes / ours, appended / theirs);
        if (run > 0) {
          writer.add(changes / ours);
          plain.add(appended / theirs);
        }
      }
    }
    double rate = Numbers.median(writer);
    report.figure("Iceberg's plain Parquet append, rows/s", Numbers.median(plain));
    report.target("the writer alone, changes/s", rate, Target.atLeast(500_000));
    report.target(
        "or the same, to the plain append", rate / Numbers.median(plain), Target.atLeast(0.9));
  }

  static List<RowChange> batch(Model model, Traffic traffic, int changes) {
    List<RowChange> batch = new ArrayList<>();
    while (batch.size() < changes) {
      Traffic.Transaction next = traffic.next();
      Arrays.stream(next.inserts()).forEach(n -> batch.add(model.insert()));
      Arrays.stream(next.updates()).forEach(n -> batch.add(model.update(n)));
      Arrays.stream(next.deletes()).forEach(n -> batch.add(model.delete(n)));
    }
    return batch;
  }

  private static List<Record> records(Table table, List<RowChange> batch) {
    GenericRecord empty = GenericRecord.create(table.schema());
    List<Record> records = new ArrayList<>();
    for (RowChange change : batch) {
      if (change instanceof RowChange.Insert insert) {
        records.add(filled(empty.copy(), insert.row()));
      } else if (change instanceof RowChange.Update update) {
        records.add(filled(empty.copy(), update.row()));
      }
    }
    return records;
  }

  private static Record filled(Record record, Object[] row) {
    for (int at = 0; at < row.length; at++) {
      boolean moment = Shape.REFERENCE.kinds().get(at) == ColumnKind.MOMENT;
      record.set(at, moment ? DateTimeUtil.timestamptzFromMicros((Long) row[at]) : row[at]);
    }
    return record;
  }

  /** With the table's own properties, so both compress alike. The file is never committed. */
  private double appendSeconds(Table table, List<Record> records) throws IOException {
    Path file = plan.scratch().resolve("plain.parquet");
    long start = System.nanoTime();
    DataWriter<Record> writer =
        Parquet.writeData(table.io().newOutputFile("file:" + file))
            .forTable(table)
            .createWriterFunc(GenericParquetWriter::create)
            .build();
    try (writer) {
      records.forEach(writer::write);
    }
    double seconds = Numbers.secondsSince(start);
    assertThat(writer.toDataFile().recordCount()).isEqualTo(records.size());
    Files.delete(file);
    return seconds;
  }
}
