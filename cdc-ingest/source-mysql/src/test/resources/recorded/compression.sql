-- MySQL compresses a whole transaction, and MariaDB each statement and each rows event.
/*!80020 set binlog_transaction_compression = on */;
/*M! set global log_bin_compress = on, log_bin_compress_min_len = 10 */;
begin;
insert into orders values (11, 'aaaaaaaaaaaaaaaaaaaa'), (12, 'aaaaaaaaaaaaaaaaaaaa');
update orders set item = 'bbbbbbbbbbbbbbbbbbbb' where id = 11;
delete from orders where id = 12;
commit;
truncate table orders;
/*!80020 set binlog_transaction_compression = off */;
/*M! set global log_bin_compress = off */;
