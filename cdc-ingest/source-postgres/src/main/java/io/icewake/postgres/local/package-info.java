/** A throwaway PostgreSQL server, for the demo and the tests. */
@NullMarked
package io.icewake.postgres.local;

import org.jspecify.annotations.NullMarked;
