package io.icewake.source;

/**
 * Stands in a decoded row for a value that its Iceberg column cannot hold.
 *
 * @param original the value as the source prints it
 * @param reason why not, without the value
 */
public record RejectedValue(String original, String reason) {}
