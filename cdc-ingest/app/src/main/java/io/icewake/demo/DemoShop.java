package io.icewake.demo;

import io.icewake.postgres.local.LocalPostgres;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;

/** A small shop. Its best sellers change all the time, its orders a few times, its carts vanish. */
final class DemoShop implements AutoCloseable {
  static final String DATABASE = "shop";

  private static final String STOCK =
      """
      create table customers (id int primary key, email text not null, spent numeric(12, 2) not null);
      create table products (id int primary key, name text not null, price numeric(8, 2) not null,
        stock int not null);
      create table orders (id bigint generated always as identity primary key, customer_id int not null,
        status text not null, total numeric(12, 2) not null, placed_at timestamptz not null default now());
      create table cart_items (customer_id int, product_id int, quantity int not null,
        primary key (customer_id, product_id));
      create index on orders (status, id);

      insert into customers select g, 'customer' || g || '@example.com', 0 from generate_series(1, 5000) g;
      insert into products select g, 'Product ' || g, 1 + random() * 99, 500 from generate_series(1, 1000) g;
      insert into orders (customer_id, status, total, placed_at)
        select 1 + g % 5000, case when g > 19900 then 'paid' when g > 19700 then 'shipped' else 'delivered' end,
          5 + random() * 200, now() - (20000 - g) * interval '2 minutes'
        from generate_series(1, 20000) g;
      insert into cart_items select g, 1 + g * 7 % 1000, 1 from generate_series(1, 500) g;

      create procedure serve_a_customer() language plpgsql as $$
      declare
        browser int := 1 + floor(random() * 5000);
        buyer int := (select customer_id from cart_items order by random() limit 1);
        bill numeric;
      begin
        insert into cart_items values (browser, 1 + floor(1000 * random() ^ 4), 1)
          on conflict (customer_id, product_id) do update set quantity = cart_items.quantity + 1;
        with cart as (delete from cart_items where customer_id = buyer returning *),
          sold as (update products set stock = case when stock < quantity then 500 else stock end - quantity
            from cart where id = product_id returning price * quantity as amount)
          select sum(amount) into bill from sold;
        if bill is not null then
          insert into orders (customer_id, status, total) values (buyer, 'paid', bill);
          update customers set spent = spent + bill where id = buyer;
        end if;
        update orders set status = 'delivered' where id = (select min(id) from orders where status = 'shipped');
        update orders set status = 'shipped' where id = (select min(id) from orders where status = 'paid');
      end $$""";

  private final Connection connection;
  private long transactions;

  private DemoShop(Connection connection) {
    this.connection = connection;
  }

  /** Creates and fills the shop's database. */
  static DemoShop open(LocalPostgres server) throws SQLException {
    try (Connection administrator = server.connect("postgres")) {
      execute(administrator, "create database " + DATABASE);
    }
    Connection connection = server.connect(DATABASE);
    execute(connection, STOCK);
    return new DemoShop(connection);
  }

  /** One transaction, which inserts, updates and deletes. */
  void serveCustomer() throws SQLException {
    execute(connection, "call serve_a_customer()");
    transactions++;
  }

  long transactions() {
    return transactions;
  }

  @Override
  public void close() throws SQLException {
    connection.close();
  }

  private static void execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }
}
