package io.icewake.mysql.binlog;

import static io.icewake.failure.StandardErrorCode.SETTING_UNUSABLE;
import static java.util.Objects.requireNonNull;

import io.icewake.source.EventQueue;
import io.icewake.source.Finding;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What {@code source.debezium} means for the reader, and which of its keys are refused. */
public final class BinlogSettings {
  private static final String BATCH = "max.batch.size";
  private static final String QUEUE = "max.queue.size.in.bytes";

  private final Map<String, Integer> numbers = new HashMap<>(Map.of(BATCH, 1024, QUEUE, 8 << 20));
  private final List<Finding> findings = new ArrayList<>();

  public BinlogSettings(Map<String, String> debezium) {
    new TreeMap<>(debezium).forEach(this::take);
  }

  /** An error for each key that is refused. */
  public List<Finding> findings() {
    return List.copyOf(findings);
  }

  public int batchEvents() {
    return requireNonNull(numbers.get(BATCH));
  }

  public int queueBytes() {
    return requireNonNull(numbers.get(QUEUE));
  }

  EventQueue newQueue() {
    return new EventQueue(batchEvents(), queueBytes());
  }

  private void take(String key, String value) {
    if (!numbers.containsKey(key)) {
      refuse(key + " can have no effect, since icewake itself decides how the log is read");
    } else if (value.matches("[1-9]\\d{0,8}")) {
      numbers.put(key, Integer.valueOf(value));
    } else {
      refuse(key + " must be a whole number from 1 to 999999999");
    }
  }

  private void refuse(String fault) {
    String fix = "Remove it. Connection options go in source.url.";
    findings.add(Finding.error(SETTING_UNUSABLE, "source.debezium: " + fault + ".", fix));
  }
}
