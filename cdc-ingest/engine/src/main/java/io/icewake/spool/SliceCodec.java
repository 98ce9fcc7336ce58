package io.icewake.spool;

import static java.util.Objects.requireNonNull;

import io.icewake.source.ValueCodec;
import io.icewake.writer.Slice;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashSet;
import java.util.List;

/** Slices and rows' values to and from the text in which the state and a commit store them. */
public final class SliceCodec {
  private SliceCodec() {}

  public static String encode(Slice slice) {
    return encodeValue(toList(slice));
  }

  public static Slice decode(String text) {
    return fromList((List<?>) decodeValue(text));
  }

  /** Takes whatever {@link ValueCodec} does, lists and maps of values included. */
  public static String encodeValue(Object value) {
    return Base64.getEncoder().encodeToString(ValueCodec.toBytes(value));
  }

  /** Gives the type that was encoded. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  public static <T> T decodeValue(String text) {
    try {
      byte[] bytes = Base64.getDecoder().decode(text);
      return (T)
          requireNonNull(ValueCodec.read(new DataInputStream(new ByteArrayInputStream(bytes))));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static List<Object> toList(Slice slice) {
    if (slice instanceof Slice.Range range) {
      return List.of("range", range.columns(), range.from(), range.until());
    } else if (slice instanceof Slice.Values values) {
      return List.of("values", values.columns(), new ArrayList<>(values.tuples()));
    } else if (slice instanceof Slice.AnyOf any) {
      return List.of("any", any.slices().stream().map(SliceCodec::toList).toList());
    } else if (slice instanceof Slice.AllOf all) {
      return List.of("all", all.slices().stream().map(SliceCodec::toList).toList());
    }
    return List.of("not", toList(((Slice.Not) slice).slice()));
  }

  private static Slice fromList(List<?> parts) {
    return switch ((String) parts.get(0)) {
      case "range" -> new Slice.Range(list(parts, 1), list(parts, 2), list(parts, 3));
      case "values" -> new Slice.Values(list(parts, 1), new LinkedHashSet<>(list(parts, 2)));
      case "any" -> new Slice.AnyOf(slices(parts));
      case "all" -> new Slice.AllOf(slices(parts));
      default -> new Slice.Not(fromList(list(parts, 1)));
    };
  }

  private static List<Slice> slices(List<?> parts) {
    return SliceCodec.<List<?>>list(parts, 1).stream().map(SliceCodec::fromList).toList();
  }

  @SuppressWarnings("unchecked") // Each kind of slice has its own types at each place.
  private static <T> List<T> list(List<?> parts, int place) {
    return (List<T>) parts.get(place);
  }
}
