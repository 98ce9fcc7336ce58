/** Tests of the product as a whole: its structure, its launcher, and the packaged daemon. */
package io.icewake.it;
