/**
 * Gives the WAL's rows their meaning, and follows a table's schema through the WAL.
 *
 * <p>The WAL names columns but does not number them, and says nothing of a change that fills or
 * rewrites rows. The catalog knows both, but only as of now, which may be far ahead of the WAL.
 */
@NullMarked
package io.icewake.postgres.decode;

import org.jspecify.annotations.NullMarked;
