/** What a pipeline's state says to a user, as records that know nothing of how they are shown. */
@NullMarked
package io.icewake.status;

import org.jspecify.annotations.NullMarked;
