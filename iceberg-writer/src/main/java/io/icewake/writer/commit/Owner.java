package io.icewake.writer.commit;

/** Who writes a table, and what from. */
public record Owner(String pipeline, long epoch, String sourceTable) {}
