package io.icewake.plugin;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.icewake.connect.ChangeEnvelope;
import io.icewake.connect.ControlRecordType;
import io.icewake.failure.SetupException;
import io.icewake.failure.StandardErrorCode;
import io.icewake.plugin.ConnectorDialect.StreamListener;
import java.util.Base64;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.connect.source.SourceRecord;
import org.jspecify.annotations.Nullable;

/**
 * A change stream has no ends of transactions. One has ended when a change of another comes, or the
 * server has nothing more to give. The connector's own markers are no use: they come only with the
 * next change, and carry its offset.
 */
final class MongoFramer implements ConnectorDialect.TransactionFramer {
  /** A resume token is a document whose only text starts with a cluster time, in hex. */
  private static final Pattern CLUSTER_TIME = Pattern.compile("(?s)_data\0.{4}82(\\p{XDigit}{16})");

  /** After the time come version, kind, place in the transaction, and then this flag. */
  private static final Pattern INVALIDATED =
      Pattern.compile("(?s)_data\0.{4}82\\p{XDigit}{16}2B0[24]2C0100296F");

  private @Nullable String transaction;

  @Override
  public void accept(SourceRecord record, @Nullable ChangeEnvelope change, StreamListener log) {
    Map<String, ?> offset = record.sourceOffset();
    boolean heartbeat = ControlRecordType.of(record) == ControlRecordType.HEARTBEAT;
    if (change == null && !(heartbeat && offset.get("resume_token") != null)) {
      return;
    }
    // A heartbeat has the offset of the last change, which the connector may have filtered out.
    // While such changes keep coming, the stream is never idle, and they alone move it on.
    if (offset.get("sec") instanceof Number seconds
        && offset.get("ord") instanceof Number ordinal
        && seconds.longValue() > 0) {
      Object number = offset.get("txnNumber");
      String next = number == null ? null : offset.get("lsid") + " " + number;
      if (transaction != null && !transaction.equals(next)) {
        log.commit();
      }
      transaction = next;
      // The changes of a batched write share one time, so more of that time may follow.
      log.advanceWatermark(MongoDialect.time(seconds.longValue(), ordinal.longValue()) - 1);
    } else {
      transaction = null;
      log.advanceWatermark(idleTime(token(record)));
    }
    if (change != null) {
      log.change(change);
    }
    log.resumeAfter(record);
    if (transaction == null) {
      log.commit();
    }
  }

  /** The time up to which the server has nothing more to give. */
  private static long idleTime(String token) {
    // The connector would go on sending heartbeats from the dead stream.
    if (INVALIDATED.matcher(token).find()) {
      throw new SetupException(
          StandardErrorCode.SOURCE_CHANGED,
          "MongoDB ended the change stream, since capture.target was dropped or renamed.",
          "Run `icewake resync --all`.");
    }
    Matcher time = CLUSTER_TIME.matcher(token);
    return time.find() ? Long.parseUnsignedLong(time.group(1), 16) : 0;
  }

  private static String token(SourceRecord record) {
    return new String(
        Base64.getDecoder().decode((String) record.sourceOffset().get("resume_token")), ISO_8859_1);
  }
}
