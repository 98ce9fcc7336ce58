package io.icewake.config;

/** What happens to the mirrored rows of a partition that the source drops or detaches. */
public enum OnPartitionDrop {
  DELETE,
  /** They stay, so that the lake is the archive. */
  KEEP
}
