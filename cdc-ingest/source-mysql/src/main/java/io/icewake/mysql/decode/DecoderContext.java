package io.icewake.mysql.decode;

import io.icewake.mysql.binlog.BinlogClient;
import io.icewake.mysql.catalog.MysqlTableDetails;
import io.icewake.mysql.types.MysqlCharsets;
import io.icewake.mysql.types.MysqlCollations;
import io.icewake.source.TableName;
import java.util.Optional;
import java.util.function.Function;

/**
 * What the decoders of one source share. Each part serves any thread.
 *
 * @param catalog describes a table as it is now
 */
public record DecoderContext(
    BinlogClient log,
    MysqlCharsets charsets,
    MysqlCollations collations,
    ForeignKeyLookup foreignKeys,
    Function<TableName, Optional<MysqlTableDetails>> catalog) {
  boolean isMariadb() {
    return log.tables().server().isMariadb();
  }
}
