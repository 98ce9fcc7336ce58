set binlog_row_image = minimal;
update documents set id = 2;
set binlog_row_image = full;

/*!80003 set binlog_row_value_options = partial_json */;
update documents set body = json_replace(body, '$.a[0]', 7);
