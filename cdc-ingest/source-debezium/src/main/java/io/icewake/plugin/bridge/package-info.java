/** Extensions of a plug-in's connector, loaded as those of {@link io.icewake.embedded.bridge}. */
@NullMarked
package io.icewake.plugin.bridge;

import org.jspecify.annotations.NullMarked;
