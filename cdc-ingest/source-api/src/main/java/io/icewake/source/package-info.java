/**
 * What the pipeline needs of a database. Everything that differs between databases is behind {@link
 * io.icewake.source.Source}.
 */
@NullMarked
package io.icewake.source;

import org.jspecify.annotations.NullMarked;
