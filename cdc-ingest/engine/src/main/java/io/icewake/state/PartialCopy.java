package io.icewake.state;

import java.util.List;
import java.util.stream.Stream;

/**
 * The chunks that an unpublished copy has finished.
 *
 * @param position of the source snapshot whose rows the chunks hold
 * @param digest of the source's description of the table, and of the rules for its rows
 * @param bookmark the source's serialized chunk boundaries
 */
public record PartialCopy(String position, String digest, String bookmark, List<Part> parts) {
  /**
   * One finished chunk.
   *
   * @param files the writer's serialized list of the chunk's data files
   */
  public record Part(int chunk, long rows, String files) {}

  public PartialCopy {
    parts = List.copyOf(parts);
  }

  public PartialCopy with(Part part) {
    return new PartialCopy(
        position, digest, bookmark, Stream.concat(parts.stream(), Stream.of(part)).toList());
  }
}
