package io.icewake.index;

/**
 * A key that changes often, with bounds on its number of changes, in which older ones weigh less.
 *
 * @param label what the owner attached, or else the key as a number
 */
public record HotKey(String label, long atLeast, long atMost) {}
