package io.icewake.writer.load;

import org.apache.iceberg.DataFile;

/**
 * A data file of a copy's part or patch.
 *
 * @param patch 0 in a part, and otherwise higher in each later patch
 * @param removal whether its rows are keys that a patch removes
 */
record PartFile(DataFile file, PartLayout layout, long patch, boolean removal) {}
