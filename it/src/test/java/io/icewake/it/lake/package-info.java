/** The product on other people's catalogs and stores. */
package io.icewake.it.lake;
