package io.icewake.mysql.snapshot;

import static java.util.Objects.requireNonNull;

import io.icewake.source.ValueCodec;
import io.icewake.writer.Slice;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A slice of a key's columns to and from text. A column is stored as its place in the key, which
 * outlasts a scan's ids. The columns that partition a table are always in its key.
 */
final class KeySliceCodec {
  private static final int MOST_BYTES = 4096;

  private KeySliceCodec() {}

  /** Gives the empty text, which stands for all rows, for a slice that it cannot keep. */
  static String write(Slice slice, List<Integer> key) {
    if (slice.equals(Slice.all()) || !key.containsAll(slice.columnIds())) {
      return "";
    }
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try {
      ValueCodec.write(tree(slice, key), new DataOutputStream(bytes));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.size() > MOST_BYTES ? "" : Base64.getEncoder().encodeToString(bytes.toByteArray());
  }

  static Slice read(String text, List<Integer> key) {
    if (text.isEmpty()) {
      return Slice.all();
    }
    byte[] bytes = Base64.getDecoder().decode(text);
    try {
      return slice(ValueCodec.read(new DataInputStream(new ByteArrayInputStream(bytes))), key);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static List<Object> tree(Slice slice, List<Integer> key) {
    if (slice instanceof Slice.Range range) {
      List<Integer> places = range.columns().stream().map(key::indexOf).toList();
      return List.of("range", places, range.from(), range.until());
    }
    if (slice instanceof Slice.Values values) {
      List<Integer> places = values.columns().stream().map(key::indexOf).toList();
      return List.of("values", places, List.copyOf(values.tuples()));
    }
    if (slice instanceof Slice.AnyOf any) {
      return List.of("any", any.slices().stream().map(one -> tree(one, key)).toList());
    }
    if (slice instanceof Slice.AllOf all) {
      return List.of("all", all.slices().stream().map(one -> tree(one, key)).toList());
    }
    return List.of("not", tree(((Slice.Not) slice).slice(), key));
  }

  private static Slice slice(@Nullable Object tree, List<Integer> key) {
    List<?> node = list(tree);
    List<?> first = list(node.get(1));
    return switch (String.valueOf(node.get(0))) {
      case "range" ->
          new Slice.Range(
              ids(first, key), List.copyOf(list(node.get(2))), List.copyOf(list(node.get(3))));
      case "values" -> {
        Set<List<@Nullable Object>> tuples = new HashSet<>();
        list(node.get(2))
            .forEach(tuple -> tuples.add(new ArrayList<@Nullable Object>(list(tuple))));
        yield new Slice.Values(ids(first, key), tuples);
      }
      case "any" -> new Slice.AnyOf(first.stream().map(one -> slice(one, key)).toList());
      case "all" -> new Slice.AllOf(first.stream().map(one -> slice(one, key)).toList());
      default -> new Slice.Not(slice(first, key));
    };
  }

  private static List<Integer> ids(List<?> places, List<Integer> key) {
    return places.stream().map(place -> key.get((Integer) place)).toList();
  }

  private static List<?> list(@Nullable Object value) {
    return (List<?>) requireNonNull(value);
  }
}
