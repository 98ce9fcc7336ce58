/** A slot's stream and its messages, with values left as text, and the tuned reader of them. */
@NullMarked
package io.icewake.postgres.wal;

import org.jspecify.annotations.NullMarked;
