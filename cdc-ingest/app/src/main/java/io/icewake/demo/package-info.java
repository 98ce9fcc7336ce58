/** The demo: a throwaway PostgreSQL server, a small shop that changes it, and its mirror. */
@NullMarked
package io.icewake.demo;

import org.jspecify.annotations.NullMarked;
