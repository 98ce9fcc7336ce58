/**
 * Turns slices and keys into SQL, and reads or digests slices of a table as they are at present.
 */
@NullMarked
package io.icewake.mysql.slice;

import org.jspecify.annotations.NullMarked;
