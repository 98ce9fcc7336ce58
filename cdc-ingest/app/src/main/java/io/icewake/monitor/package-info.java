/**
 * Watches a pipeline from outside its thread: health, recent history and metrics. Knows no HTTP.
 */
@NullMarked
package io.icewake.monitor;

import org.jspecify.annotations.NullMarked;
