/** Text forms: figures as people read them, YAML and stored JSON. */
@NullMarked
package io.icewake.text;

import org.jspecify.annotations.NullMarked;
