/** PostgreSQL as a source. */
@NullMarked
package io.icewake.postgres;

import org.jspecify.annotations.NullMarked;
