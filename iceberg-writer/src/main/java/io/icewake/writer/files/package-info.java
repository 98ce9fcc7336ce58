/** Reads and writes single files: rows, position deletes, deletion vectors and equality deletes. */
@NullMarked
package io.icewake.writer.files;

import org.jspecify.annotations.NullMarked;
