package io.icewake.sink;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.components.Versioned;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.storage.Converter;
import org.jspecify.annotations.Nullable;

/**
 * Connect's JSON converter, less the two ways in which that changes the values that it reads. It
 * takes NaN, the infinities and negative zero for 0, and by default a null for its column's
 * default.
 */
public final class ExactJsonConverter implements Converter, Versioned {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final JsonConverter stock = new JsonConverter();

  @Override
  public String version() {
    return IcewakeSinkConnector.release();
  }

  @Override
  public ConfigDef config() {
    return stock.config();
  }

  @Override
  public void configure(Map<String, ?> given, boolean isKey) {
    Map<String, Object> settings = new HashMap<>(given);
    settings.put("replace.null.with.default", false);
    stock.configure(settings, isKey);
  }

  @Override
  public byte @Nullable [] fromConnectData(
      String topic, @Nullable Schema schema, @Nullable Object value) {
    return stock.fromConnectData(topic, schema, value);
  }

  @Override
  public SchemaAndValue toConnectData(String topic, byte @Nullable [] bytes) {
    SchemaAndValue read = stock.toConnectData(topic, bytes);
    if (bytes == null || read.schema() == null || !mayHaveLostNumbers(bytes)) {
      return read;
    }
    try {
      JsonNode root = JSON.readTree(bytes);
      JsonNode payload = root.has("schema") ? root.path("payload") : root;
      return new SchemaAndValue(read.schema(), restore(read.value(), payload));
    } catch (IOException | NumberFormatException e) {
      // The cause would quote a value.
      throw new DataException("A floating-point field holds something other than a number.");
    }
  }

  private static boolean mayHaveLostNumbers(byte[] bytes) {
    String text = new String(bytes, ISO_8859_1);
    return text.contains("\"NaN\"") || text.contains("Infinity\"") || text.contains("-0.0");
  }

  private static @Nullable Object restore(@Nullable Object value, JsonNode json) {
    if (value instanceof Struct struct) {
      for (Field field : struct.schema().fields()) {
        struct.put(field, restore(struct.getWithoutDefault(field.name()), json.path(field.name())));
      }
    } else if (value instanceof List<?> list) {
      List<@Nullable Object> restored = new ArrayList<>(list.size());
      for (Object element : list) {
        restored.add(restore(element, json.path(restored.size())));
      }
      return restored;
    } else if (value instanceof Double wide && wide == 0 && json.isValueNode()) {
      return Double.valueOf(json.asText());
    } else if (value instanceof Float single && single == 0 && json.isValueNode()) {
      return Float.valueOf(json.asText());
    }
    return value;
  }
}
