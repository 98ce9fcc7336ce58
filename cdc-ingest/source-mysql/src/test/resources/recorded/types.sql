set time_zone = '+05:45', sql_mode = '';

create table numbers (
  a tinyint, b tinyint unsigned, c smallint, d mediumint, e mediumint unsigned, f int, g int unsigned,
  h bigint, i bigint unsigned, j decimal(20,6), k decimal(65,30), l float, m double, n bit(10));
insert into numbers values
  (-128, 0, -32768, -8388608, 0, -2147483648, 0, -9223372036854775808, 0,
   -12345678901234.000001, -0.000000000000000000000000000001, -1.5, -2.25e-300, b'1'),
  (127, 255, 32767, 8388607, 16777215, 2147483647, 4294967295, 9223372036854775807, 18446744073709551615,
   99999999999999.999999, 12345678901234567890123456789012345.5, 3.25e10, 1.7976931348623157e308, b'1111111110'),
  (null, null, null, null, null, null, null, null, null, null, null, null, null, null);

create table times (a date, b datetime, c datetime(6), d timestamp(3) null, e time, f time(2), g time(6), h year);
insert into times values
  ('2024-02-29', '1000-01-01 00:00:00', '9999-12-31 23:59:59.999999', '2024-02-29 05:45:00.125',
   '838:59:59', '-00:00:00.01', '-838:59:58.999999', 2155),
  ('0000-00-00', '0000-00-00 00:00:00', '2024-00-10 01:02:03.000004', '0000-00-00 00:00:00',
   '00:00:00', '12:34:56.78', '00:00:00.000001', 0);

create table strings (
  a char(100), b varchar(300), c text, d varchar(10) character set utf16, e binary(4), f varbinary(10), g blob,
  h enum('small', 'large'), i set('red', 'green', 'blue'));
insert into strings values
  ('naïve  ', repeat('é', 300), '日本語 😀', 'ü😀', x'0102', x'00ff00', x'deadbeef', 'large', 'blue,red'),
  ('', '', '', '', '', '', '', 'unknown', '');

create table documents (id int primary key, body json);
insert into documents values (1, '{"a": [1, 2.5, null, true], "b": {"c": "é"}}');
