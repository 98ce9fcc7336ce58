package io.icewake.it.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.it.harness.Kafka;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * A topic of Debezium's envelopes in JSON with schemas: a row for each key, and then updates of
 * keys at random. A row's version is the number of the change that wrote it.
 */
record SinkTopic(String name, boolean textKeys, int keys, int updates) {
  static final int PARTITIONS = 4;

  private static final String KEY =
      "{'schema':{'type':'struct','fields':[{'type':'%s','field':'id'}]},'payload':{'id':";
  private static final String ROW =
      """
      {'type':'struct','optional':true,'name':'shop.public.orders.Value','field':'%s','fields':[
      {'type':'%s','optional':false,'field':'id'},
      {'type':'int64','optional':true,'field':'version'},
      {'type':'int64','optional':true,'field':'customer'},
      {'type':'int32','optional':true,'field':'quantity'},
      {'type':'double','optional':true,'field':'total'},
      {'type':'string','optional':true,'field':'status'},
      {'type':'string','optional':true,'field':'note'},
      {'type':'int64','optional':true,'name':'io.debezium.time.MicroTimestamp','version':1,'field':'at'}]}""";
  private static final String SCHEMA =
      """
      {'schema':{'type':'struct','name':'shop.public.orders.Envelope','version':2,'fields':[%s,%s,
      {'type':'struct','optional':false,'name':'io.debezium.connector.postgresql.Source','field':'source','fields':[
      {'type':'string','optional':false,'field':'version'},
      {'type':'string','optional':false,'field':'connector'},
      {'type':'string','optional':false,'field':'name'},
      {'type':'int64','optional':false,'field':'ts_ms'},
      {'type':'string','optional':true,'name':'io.debezium.data.Enum','version':1,'default':'false','field':'snapshot'},
      {'type':'string','optional':false,'field':'db'},
      {'type':'string','optional':true,'field':'sequence'},
      {'type':'int64','optional':true,'field':'ts_us'},
      {'type':'string','optional':false,'field':'schema'},
      {'type':'string','optional':false,'field':'table'},
      {'type':'int64','optional':true,'field':'txId'},
      {'type':'int64','optional':true,'field':'lsn'}]},
      {'type':'string','optional':false,'field':'op'},
      {'type':'int64','optional':true,'field':'ts_ms'}]},""";
  private static final String PAYLOAD =
      """
      'payload':{'before':null,'after':{'id':%s,'version':%d,'customer':%d,'quantity':3,'total':19.5,
      'status':'paid','note':'%s','at':%d},'source':{'version':'3','connector':'postgresql','name':'shop',
      'ts_ms':1,'snapshot':'false','db':'shop','sequence':'[\\'%2$d\\',\\'%2$d\\']','ts_us':%5$d,
      'schema':'public','table':'orders','txId':%2$d,'lsn':%2$d},'op':'%s','ts_ms':1}}""";

  int changes() {
    return keys + updates;
  }

  /** Creates and fills the topic, and returns the sum of the rows' last versions. */
  long fill(Kafka kafka) {
    kafka.createTopic(name, PARTITIONS);
    String type = textKeys ? "string" : "int64";
    String key = json(KEY.formatted(type));
    String schema =
        json(SCHEMA.formatted(ROW.formatted("before", type), ROW.formatted("after", type)));
    String payload = json(PAYLOAD);
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            kafka.address(),
            "compression.type",
            "lz4",
            "batch.size",
            1 << 18,
            "linger.ms",
            50,
            // A new topic may refuse the first batch and take the second, which stalls the
            // producer.
            "max.in.flight.requests.per.connection",
            1);
    Queue<Exception> failures = new ConcurrentLinkedQueue<>();
    Random random = new Random(1);
    long[] versions = new long[keys];
    try (KafkaProducer<String, String> producer =
        new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      for (int change = 0; change < changes(); change++) {
        int row = change < keys ? change : random.nextInt(keys);
        versions[row] = change;
        String id =
            textKeys
                ? '"'
                    + UUID.nameUUIDFromBytes(Integer.toString(row).getBytes(UTF_8)).toString()
                    + '"'
                : "" + row;
        String value =
            payload.formatted(
                id,
                change,
                random.nextInt(100_000),
                Long.toHexString(random.nextLong()).repeat(3),
                1_700_000_000_000_000L + change,
                change < keys ? "c" : "u");
        producer.send(
            new ProducerRecord<>(name, key + id + "}}", schema + value),
            (sent, failure) -> Optional.ofNullable(failure).ifPresent(failures::add));
      }
    }
    assertThat(failures.peek()).as("a failure of the producer").isNull();
    assertThat(end(kafka)).isEqualTo(changes());
    return Arrays.stream(versions).sum();
  }

  /** The sum of the partitions' ends. */
  long end(Kafka kafka) {
    return IntStream.range(0, PARTITIONS).mapToLong(each -> kafka.end(name, each)).sum();
  }

  /** Sends each partition a record that changes nothing, and so causes one more commit. */
  void nudge(Kafka kafka) {
    try (KafkaProducer<String, String> producer =
        new KafkaProducer<>(
            Map.of("bootstrap.servers", kafka.address()),
            new StringSerializer(),
            new StringSerializer())) {
      for (int partition = 0; partition < PARTITIONS; partition++) {
        producer.send(new ProducerRecord<>(name, partition, null, null), (sent, failure) -> {});
      }
    }
  }

  private static String json(String text) {
    return text.replace("\n", "").replace('\'', '"');
  }
}
