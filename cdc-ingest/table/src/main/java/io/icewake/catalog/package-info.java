/**
 * Opens the Iceberg catalog that the settings name, and knows where icewake's own tables are in it.
 */
@NullMarked
package io.icewake.catalog;

import org.jspecify.annotations.NullMarked;
