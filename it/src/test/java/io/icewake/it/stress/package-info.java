/**
 * Looks for data races in the real pipeline, which the one thread of the simulation cannot have.
 */
package io.icewake.it.stress;
