package io.icewake.mysql.position;

/**
 * One transaction's global id.
 *
 * @param origin MySQL's server UUID with any tag, or MariaDB's domain
 * @param server MariaDB's server id; 0 for MySQL
 */
public record Gtid(String origin, long server, long number) {
  /** Whether this is another, or an earlier one of its server and origin. */
  public boolean isUpTo(Gtid other) {
    return origin.equals(other.origin) && server == other.server && number <= other.number;
  }
}
