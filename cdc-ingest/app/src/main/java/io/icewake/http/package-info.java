/**
 * The HTTP port: status page, metrics, health and a REST catalog. Nothing in it changes state, and
 * no request waits for the pipeline's thread.
 */
@NullMarked
package io.icewake.http;

import org.jspecify.annotations.NullMarked;
