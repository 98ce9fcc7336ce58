/**
 * The settings file, read into immutable records. {@link io.icewake.config.SettingsFile} is the way
 * in. No {@code toString} and no error in this package shows a secret.
 */
@NullMarked
package io.icewake.config;

import org.jspecify.annotations.NullMarked;
