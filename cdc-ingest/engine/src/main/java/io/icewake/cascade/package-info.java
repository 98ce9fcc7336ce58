/**
 * Carries out, in the mirror, the actions of foreign keys that the source's log does not carry.
 * {@code io.icewake.replication.CascadeCoordinator} has the design.
 */
@NullMarked
package io.icewake.cascade;

import org.jspecify.annotations.NullMarked;
