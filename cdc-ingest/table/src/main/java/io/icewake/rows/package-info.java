/**
 * What happens to a row between the source's decoder and the writer: excluded and hashed columns,
 * and values that Iceberg cannot hold.
 */
@NullMarked
package io.icewake.rows;

import org.jspecify.annotations.NullMarked;
