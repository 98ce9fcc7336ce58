-- Another domain on MariaDB, and a tag on MySQL 9.
/*M! set gtid_domain_id = 7 */;
/*!80300 set gtid_next = 'automatic:audit' */;
insert into orders values (13, 'elsewhere');
/*M! set gtid_domain_id = 0 */;
/*!80300 set gtid_next = 'automatic' */;
insert into orders values (14, 'back');
