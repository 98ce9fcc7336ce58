-- A write to a table without transactions makes MariaDB log the rows that it rolls back.
create temporary table notes (id int) engine = MyISAM;
begin;
insert into orders values (5, 'before');
savepoint here;
insert into orders values (6, 'rolled back');
insert into notes values (1);
rollback to here;
insert into orders values (7, 'after');
commit;
