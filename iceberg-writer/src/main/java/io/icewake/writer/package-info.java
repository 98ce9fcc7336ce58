/**
 * The writer's vocabulary: what a caller says about a table and its rows, and what it hears back.
 */
@NullMarked
package io.icewake.writer;

import org.jspecify.annotations.NullMarked;
