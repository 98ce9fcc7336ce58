package io.icewake.plugin;

import io.icewake.config.ColumnRule;
import io.icewake.config.Settings;
import io.icewake.embedded.ConnectorSchemaHistory;
import io.icewake.failure.Problem;
import io.icewake.plugin.loader.PluginErrorCode;
import io.icewake.source.CaptureOptions;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps what the settings hide of a collection hidden under its later names. The connector's lists
 * of fields go by name, so a rename that would undo one is remembered under the collection's UUID.
 * That is stored as the schema history, for which MongoDB's connector has no use. Any thread may
 * call it.
 */
final class MongoFieldRules {
  private static final String EXCLUDED = "field.exclude.list";
  private static final String DOCUMENT = "document";

  private static final Pattern TEMPORARY =
      Pattern.compile("tmp\\.agg_out\\..*|tmp.{5}\\.(renameCollection|convertToCapped\\..*)");

  private final MongoSettings mongo;
  private final Set<FormerName> formerNames = new LinkedHashSet<>();
  private @Nullable ConnectorSchemaHistory history;

  /** The components are the stored form. */
  private record FormerName(String uuid, String database, String collection) {}

  MongoFieldRules(MongoSettings mongo) {
    this.mongo = mongo;
  }

  /**
   * Whether the server fills this collection in order to rename it, as for {@code $out} or a rename
   * into another database. Nothing tells where its documents are from.
   */
  static boolean isTemporary(TableName name) {
    return TEMPORARY.matcher(name.table()).matches();
  }

  /** Takes over the renames in a history, and keeps all there from now on. */
  synchronized void storeIn(ConnectorSchemaHistory next) {
    history = next;
    for (String entry : next.entries()) {
      formerNames.add(Json.read(entry, FormerName.class, "a collection's former name"));
    }
    formerNames.forEach(name -> next.add(Json.write(name)));
  }

  /** The connector's rules for a collection's fields, each after a space. */
  String describe(TableName name) {
    return Stream.concat(paths(EXCLUDED, name), paths("field.renames", name))
        .reduce("", (text, path) -> text + " " + path);
  }

  /** Hears of a rename, and tells why the new name must not be mirrored, if so. */
  synchronized Optional<Problem> renamed(String uuid, TableName from, TableName to) {
    FormerName former = new FormerName(uuid, from.schema(), from.table());
    if (exposure(former, to).isPresent() && formerNames.add(former) && history != null) {
      history.add(Json.write(former));
    }
    return exposure(uuid, to);
  }

  /** Why a mirror of a collection would show what the settings hide, if it would. */
  synchronized Optional<Problem> exposure(String uuid, TableName name) {
    return formerNames.stream()
        .filter(former -> former.uuid.equals(uuid))
        .flatMap(former -> exposure(former, name).stream())
        .findFirst()
        .or(() -> misreadEntry(name));
  }

  private Optional<Problem> exposure(FormerName former, TableName name) {
    TableName old = new TableName(former.database, former.collection);
    Settings settings = mongo.settings();
    boolean unknown = isTemporary(old);
    String origin = unknown ? "filled by MongoDB from another collection" : old.toString();
    if ((unknown ? hidesAnyDocument() : hidesDocument(old))
        && settings.table(name.schema(), name.table()).rule(DOCUMENT) == null) {
      return Optional.of(
          new Problem(
              PluginErrorCode.MONGODB_FIELD_EXPOSED,
              "%s was %s, and would uncover a hidden column document.".formatted(name, origin),
              "Name document under `columns` of %s, and restart.".formatted(name)));
    }
    return unexcluded(
        name,
        paths(EXCLUDED, old).distinct(),
        "%s was %s, and %s goes by the name.".formatted(name, origin, EXCLUDED));
  }

  private boolean hidesDocument(TableName name) {
    return CaptureOptions.of(mongo.settings(), name).confidential().test(DOCUMENT);
  }

  private boolean hidesAnyDocument() {
    return mongo.settings().tables().stream()
        .map(
            table -> table.columns().getOrDefault(DOCUMENT, table.columns().get(ColumnRule.OTHERS)))
        .anyMatch(rule -> rule == ColumnRule.DROP || rule == ColumnRule.HASH);
  }

  /** The connector ends a collection's name at its first dot, and takes the rest for a field. */
  private Optional<Problem> misreadEntry(TableName name) {
    String prefix = name.toString().toLowerCase(Locale.ROOT) + ".";
    return name.table().contains(".")
        ? unexcluded(
            name,
            entries(EXCLUDED)
                .filter(entry -> entry.toLowerCase(Locale.ROOT).startsWith(prefix))
                .map(entry -> entry.substring(prefix.length())),
            "%s has a dot in its name, which %s cannot hold.".formatted(name, EXCLUDED))
        : Optional.empty();
  }

  private Optional<Problem> unexcluded(TableName name, Stream<String> wanted, String cause) {
    List<String> excluded = paths(EXCLUDED, name).toList();
    List<String> missing =
        wanted
            .filter(path -> excluded.stream().noneMatch(top -> (path + ".").startsWith(top + ".")))
            .map(path -> name.schema() + "." + name.table().replace('.', '*') + "." + path)
            .toList();
    if (missing.isEmpty() || hidesDocument(name)) {
      return Optional.empty();
    }
    String fix = "Add %s to source.debezium.%s, and restart.";
    return Optional.of(
        new Problem(
            PluginErrorCode.MONGODB_FIELD_EXPOSED,
            cause,
            fix.formatted(String.join(",", missing), EXCLUDED)));
  }

  /** What follows the collection in each entry that applies to it, or may to its documents. */
  private Stream<String> paths(String key, TableName name) {
    return entries(key)
        .map(entry -> entry.split("\\.", 3))
        .filter(parts -> parts.length == 3 && matches(parts[0] + "\\." + parts[1], name))
        .map(parts -> parts[2]);
  }

  private Stream<String> entries(String key) {
    return Pattern.compile(",").splitAsStream(mongo.get(key)).map(String::strip);
  }

  private static boolean matches(String namespace, TableName name) {
    return isTemporary(name) || name.toString().matches("(?i)" + namespace.replace("*", ".*"));
  }
}
