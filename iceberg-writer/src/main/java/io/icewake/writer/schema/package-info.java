/** How source columns, keys and settings become an Iceberg schema, spec and properties. */
@NullMarked
package io.icewake.writer.schema;

import org.jspecify.annotations.NullMarked;
