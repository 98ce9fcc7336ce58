package io.icewake.mysql.position;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * A GTID position.
 *
 * @param last the last transaction of each replication domain, in order of domain
 */
public record MariadbGtids(List<Gtid> last) implements Gtids {
  /** Reads a list as the server prints it, and keeps the highest number of each domain. */
  public static MariadbGtids parse(String text) {
    return new MariadbGtids(List.of()).plusAll(list(text));
  }

  /** Reads a list that may name a domain several times. */
  public static List<Gtid> list(String text) {
    return Stream.of(text.split(",", -1))
        .filter(member -> !member.isBlank())
        .map(member -> member.strip().split("-", 3))
        .map(parts -> new Gtid(parts[0], Long.parseLong(parts[1]), Long.parseLong(parts[2])))
        .toList();
  }

  @Override
  public long count() {
    long sum = 0;
    for (Gtid gtid : last) {
      sum += gtid.number();
    }
    return sum;
  }

  @Override
  public boolean has(Gtid transaction) {
    for (Gtid gtid : last) {
      if (gtid.origin().equals(transaction.origin())) {
        return transaction.number() <= gtid.number();
      }
    }
    return false;
  }

  public boolean hasDomainOf(Gtid transaction) {
    return last.stream().anyMatch(gtid -> gtid.origin().equals(transaction.origin()));
  }

  @Override
  public boolean covers(Gtids others) {
    return ((MariadbGtids) others).last.stream().allMatch(this::has);
  }

  @Override
  public MariadbGtids plus(Gtid transaction) {
    if (has(transaction)) {
      return this;
    }
    List<Gtid> next = new ArrayList<>(last);
    next.removeIf(gtid -> gtid.origin().equals(transaction.origin()));
    next.add(transaction);
    next.sort(Comparator.comparing(Gtid::origin));
    return new MariadbGtids(next);
  }

  public MariadbGtids plusAll(List<Gtid> transactions) {
    MariadbGtids all = this;
    for (Gtid transaction : transactions) {
      all = all.plus(transaction);
    }
    return all;
  }

  @Override
  public String toString() {
    return last.stream()
        .map(gtid -> gtid.origin() + "-" + gtid.server() + "-" + gtid.number())
        .collect(joining(","));
  }
}
