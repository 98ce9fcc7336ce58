package io.icewake.mysql.position;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The GTID domains that MariaDB has forgotten, as by {@code FLUSH BINARY LOGS DELETE_DOMAIN_ID}.
 * Positions are ordered by how many transactions they have, so each later position keeps the last
 * transaction of such a domain. For any thread.
 */
public final class DeletedDomains {
  private final List<Deleted> deleted = new ArrayList<>();
  private MariadbGtids seen = new MariadbGtids(List.of());

  /** A domain's last transaction, and the id of the server that has forgotten it. */
  public record Deleted(Gtid last, String server) {}

  public synchronized List<Deleted> all() {
    return List.copyOf(deleted);
  }

  public synchronized void add(Deleted domain) {
    if (find(domain.last().origin()).isEmpty()) {
      deleted.add(domain);
    }
    seen = seen.plus(domain.last());
  }

  public synchronized Optional<Deleted> find(String domain) {
    return deleted.stream().filter(one -> one.last().origin().equals(domain)).findFirst();
  }

  /** For a binlog that is read from a new start. */
  public synchronized void forget() {
    deleted.clear();
    seen = new MariadbGtids(List.of());
  }

  /** Takes transactions that the server is known to have done. */
  public synchronized void see(@Nullable Gtids done) {
    if (done instanceof MariadbGtids gtids) {
      seen = seen.plusAll(gtids.last());
    }
  }

  /** The transactions seen so far. Take them before the position that is to be completed. */
  public synchronized List<Gtid> seen() {
    return seen.last();
  }

  /** A position from the server, with the domains that were seen earlier and that it lacks. */
  public synchronized BinlogPosition complete(BinlogPosition position, List<Gtid> seenEarlier) {
    if (!(position.gtids() instanceof MariadbGtids gtids)) {
      return position;
    }
    List<Gtid> lacking = seenEarlier.stream().filter(last -> !gtids.hasDomainOf(last)).toList();
    lacking.forEach(last -> add(new Deleted(last, position.server())));
    see(gtids);
    return position.withGtids(gtids.plusAll(lacking));
  }
}
