xa start 'kept';
insert into orders values (8, 'two phases');
xa end 'kept';
xa prepare 'kept';
xa commit 'kept';

xa start 'undone';
insert into orders values (9, 'rolled back');
xa end 'undone';
xa prepare 'undone';
xa rollback 'undone';

xa start 'short';
insert into orders values (10, 'one phase');
xa end 'short';
xa commit 'short' one phase;
