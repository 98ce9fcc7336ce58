package io.icewake.source;

/**
 * What a source needs to decode a table's log, and to notice changes that the log does not carry.
 * Each source has an immutable record of its own.
 */
public interface TableDetails {
  /** The stored form. {@link Source#details} reads it back. */
  String toJson();
}
