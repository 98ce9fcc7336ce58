package io.icewake.rows;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.config.ColumnRule;
import io.icewake.config.OnBadValue;
import io.icewake.config.OnPartitionDrop;
import io.icewake.config.Secret;
import io.icewake.config.Settings;
import io.icewake.config.TableRule;
import io.icewake.config.TableSettings;
import io.icewake.source.TableName;
import io.icewake.text.Json;
import io.icewake.writer.TableMode;
import io.icewake.writer.TableOptions;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.types.Types;

/** The settings that bear on one source table, in the terms of the writer. */
public final class TableRules {
  private static final Map<String, ColumnRule> ANY_HASH =
      Map.of(ColumnRule.OTHERS, ColumnRule.HASH);

  /** By what is digested. Thousands of tables share a few settings. */
  private static final Map<List<Object>, String> DIGESTS = new ConcurrentHashMap<>();

  private final TableName name;
  private final Settings settings;
  private final TableSettings table;
  private final Map<String, ColumnRule> hiding;
  private final ColumnPolicy policy;
  private final String digest;
  private final boolean stopsOnBadValue;

  public TableRules(Settings settings, TableName name) {
    this(settings, name, settings.source().onBadValue() == OnBadValue.STOP);
  }

  private TableRules(Settings settings, TableName name, boolean stopsOnBadValue) {
    this.stopsOnBadValue = stopsOnBadValue;
    this.name = name;
    this.settings = settings;
    this.table = settings.table(name.schema(), name.table());
    Map<String, ColumnRule> hidden = new HashMap<>(table.columns());
    hidden.values().removeIf(ColumnRule.KEEP::equals);
    this.hiding = Map.copyOf(hidden);
    this.policy = new ColumnPolicy(settings.tables(), name);
    this.digest = digestWith(hiding);
  }

  /** Equal for two settings files only if they name and copy all tables alike. */
  public static String digest(Settings settings) {
    List<Object> parts = new ArrayList<>(List.of(settings.target().namespace()));
    for (TableRule rule : settings.tables().stream().filter(TableRule::isWritten).toList()) {
      parts.add(
          List.of(
              rule.tables().pattern(),
              rule.name() + " " + rule.mode() + " " + rule.key(),
              rule.columns()));
    }
    settings.hashSecret().ifPresent(secret -> parts.add(fingerprint(secret)));
    return sha256(Json.write(parts));
  }

  /** Changes with the mode, the key, the {@link #hiding} rules and the hash secret. */
  public String digest() {
    return digest;
  }

  /** The {@link #digest} of these settings, if they had other {@link #hiding} rules. */
  public String digestWith(Map<String, ColumnRule> rules) {
    String secret =
        rules.containsValue(ColumnRule.HASH)
            ? settings.hashSecret().map(TableRules::fingerprint).orElse("")
            : "";
    return DIGESTS.computeIfAbsent(
        List.of(table.mode(), table.key(), Map.copyOf(rules), secret),
        parts -> sha256(Json.write(parts)));
  }

  /**
   * What the daemon stores with a table. It changes with the mode, the key and the hash secret; the
   * columns are left to the table's {@link ColumnDecisions}.
   */
  public String copyDigest() {
    return digestWith(hiding.containsValue(ColumnRule.HASH) ? ANY_HASH : Map.of());
  }

  /** Whether a stored digest is from format 1, which covers the rules too, and is of these. */
  public boolean areFormat1(String stored) {
    return stored.equals(digest) && !stored.equals(copyDigest());
  }

  /**
   * Whether these settings change rows that were copied under others, so that the user must ask for
   * a new copy. Approving what is held back changes none.
   */
  public boolean outdate(String storedDigest, ColumnDecisions stored) {
    if (areFormat1(storedDigest)) {
      return false;
    }
    if (!storedDigest.equals(digestWith(Map.of())) && !storedDigest.equals(digestWith(ANY_HASH))) {
      return true;
    }
    return policy.decideAgain(stored).changedSince(stored).stream()
        .anyMatch(column -> !stored.find(column.id()).orElseThrow().treatment().isHeldBack());
  }

  /** The entries of {@code columns} that say {@code drop} or {@code hash}. */
  public Map<String, ColumnRule> hiding() {
    return hiding;
  }

  public ColumnPolicy policy() {
    return policy;
  }

  public TableName name() {
    return name;
  }

  public TableIdentifier identifier() {
    return TableIdentifier.of(Namespace.of(table.namespace().toArray(String[]::new)), table.name());
  }

  public TableMode mode() {
    return TableMode.valueOf(table.mode().name());
  }

  public boolean keepsDroppedPartitions() {
    return table.onPartitionDrop() == OnPartitionDrop.KEEP;
  }

  /** Whether the table has rows that no new copy could bring back. */
  public boolean keepsPast() {
    return mode() != TableMode.MIRROR || keepsDroppedPartitions();
  }

  public TableOptions options() {
    return new TableOptions(name.toString(), mode(), table.partitionBy(), table.properties());
  }

  /** The same rules, whatever {@code source.on-bad-value} says. */
  public TableRules recordingBadValues() {
    return new TableRules(settings, name, false);
  }

  boolean stopsOnBadValue() {
    return stopsOnBadValue;
  }

  KeyedHash hash() {
    return new KeyedHash(settings.hashSecret().orElseThrow());
  }

  private static String fingerprint(Secret secret) {
    return new KeyedHash(secret).of("settings", Types.StringType.get());
  }

  private static String sha256(String text) {
    try {
      byte[] hash = MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8));
      return HexFormat.of().formatHex(hash, 0, 12);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}
