create database shop character set utf8mb4;
use shop;
create table orders (id int primary key, item varchar(20));
insert into orders values (1, 'apple'), (2, 'pear'), (3, null);

begin;
update orders set item = 'plum' where id = 1;
update orders set id = 20 where id = 2;
delete from orders where id = 3;
commit;

begin;
insert into orders values (4, 'rolled back');
rollback;

create database other;
create table other.orders (id int primary key);
insert into other.orders values (1);
