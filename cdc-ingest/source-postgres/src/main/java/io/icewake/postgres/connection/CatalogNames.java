package io.icewake.postgres.connection;

import io.icewake.source.TableName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads names from the catalog as their stored bytes, since one name with no UTF-8 form would fail
 * the whole query. Such a name gets the escapes of {@link ServerEncoding}, and no statement can use
 * it.
 */
public final class CatalogNames {
  /** Selects the schema {@code n} and the relation {@code c} for {@link #table}. */
  public static final String TABLE =
      bytesOf("n.nspname") + " AS nspname, " + bytesOf("c.relname") + " AS relname";

  private CatalogNames() {}

  /** An SQL expression for the stored bytes of a name. */
  public static String bytesOf(String expression) {
    return "convert_to(" + expression + "::text, getdatabaseencoding())";
  }

  public static String one(ResultSet row, String column) throws SQLException {
    return ServerEncoding.printable(ServerEncoding.decode(row, row.getBytes(column)));
  }

  /** Reads an array of {@link #bytesOf}. */
  public static List<String> list(ResultSet row, String column) throws SQLException {
    List<String> names = new ArrayList<>();
    for (byte[] name : (byte[][]) row.getArray(column).getArray()) {
      names.add(ServerEncoding.printable(ServerEncoding.decode(row, name)));
    }
    return names;
  }

  public static TableName table(ResultSet row) throws SQLException {
    return new TableName(one(row, "nspname"), one(row, "relname"));
  }

  /** Whether a statement can use the names in these columns of a result. */
  public static boolean areUsable(ResultSet row, String... columns) throws SQLException {
    for (String column : columns) {
      if (!(ServerEncoding.decode(row, row.getBytes(column)) instanceof String)) {
        return false;
      }
    }
    return true;
  }
}
