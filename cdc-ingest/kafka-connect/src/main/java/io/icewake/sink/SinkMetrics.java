package io.icewake.sink;

import java.util.LinkedHashMap;
import java.util.Locale;
import org.apache.kafka.common.metrics.Gauge;
import org.apache.kafka.common.metrics.PluginMetrics;
import org.apache.kafka.connect.sink.SinkTaskContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Counts the paused partitions among the task's metrics. */
final class SinkMetrics {
  private static final Logger LOG = LoggerFactory.getLogger(SinkMetrics.class);

  private SinkMetrics() {}

  static void register(SinkTaskContext context, SinkCoordinator sink) {
    try {
      Gauges.add(context, sink);
    } catch (LinkageError | RuntimeException e) {
      LOG.warn("The task has no metrics of its own, which need Kafka 4.1: {}", e.toString());
    }
  }

  /** Apart from its caller, which an older worker must be able to load. */
  private static final class Gauges {
    private Gauges() {}

    static void add(SinkTaskContext context, SinkCoordinator sink) {
      PluginMetrics metrics = context.pluginMetrics();
      for (Suspension.Kind kind : Suspension.Kind.values()) {
        String state = kind.name().toLowerCase(Locale.ROOT).replace('_', '-');
        String help =
            "The partitions that are " + state + ". The worker's log has the cause and the fix.";
        Gauge<Long> count =
            (config, now) ->
                sink.partitions().stream().flatMap(each -> each.suspension(kind).stream()).count();
        metrics.addMetric(
            metrics.metricName(state + "-partitions", help, new LinkedHashMap<>()), count);
      }
    }
  }
}
