package io.icewake.config;

import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Function;

/** Gives each setting its meaning and its default. */
final class SettingsReader {
  private static final List<String> NAMESPACE_PLACEHOLDERS = List.of("schema", "database", "name");
  private static final Function<String, Duration> ANY_DURATION = Quantities.duration("0s", "3650d");

  private final YamlNode document;
  private final Map<String, String> environment;
  private final SettingsErrors errors;
  private final Setting top;
  private final Path home;

  SettingsReader(YamlNode document, Map<String, String> environment, SettingsErrors errors) {
    this.errors = errors;
    this.document = document;
    this.environment = environment;
    this.top = top(Optional.empty(), errors);
    this.home = Path.of(environment.getOrDefault("HOME", System.getProperty("user.home")));
  }

  Settings read(Path folder, long maxHeapBytes, String heapOption) {
    top.section(SettingKeys.TOP);
    Setting source = section("source");
    Optional<SourceLocation> location = SourceLocationSection.read(source, folder, home);
    Setting named = top.at("name");
    Optional<String> given = named.value(PipelineName::parse);
    Optional<DatabaseUrl> url = location.flatMap(SourceLocation::databaseUrl);
    if (given.isEmpty() && location.isPresent() && url.isEmpty()) {
      named.missing("is required with source.plugin.", "Give the pipeline one, such as shop.");
    }
    String name = given.or(() -> url.map(PipelineName::of)).orElse("");
    Optional<SourceSettings> sourceSettings = source(source, location, name);
    TargetSettings target = target(section("target"), folder);
    Setting commit = section("commit");
    Setting index = section("index");
    MemoryBudget memory =
        MemoryBudget.read(commit.at("buffer"), index.at("memory"), maxHeapBytes, heapOption);
    Duration interval =
        commit.value("interval", Quantities.duration("10ms", "1d"), Duration.ofSeconds(10));
    DeleteMode deletes = index.value("deletes", Choices.of(DeleteMode.class), DeleteMode.ADAPTIVE);
    MaintenanceSettings maintenance = maintenance(section("maintenance"));
    HttpSettings http = HttpSection.read(section("http"));
    RetrySettings retry = retry(section("retry"));
    AuditSettings audit = audit(section("audit"));
    TablesSection tables = new TablesSection(top.at("tables"));
    Optional<Secret> hashSecret = hashSecret(top.at("hash-secret"), tables.hashesAColumn());
    errors.throwIfAny();
    return new Settings(
        name,
        sourceSettings.orElseThrow(),
        target,
        new CommitSettings(interval, memory.bufferBytes()),
        new IndexSettings(deletes, memory.indexBytes()),
        maintenance,
        http,
        retry,
        audit,
        tables.rules(),
        hashSecret);
  }

  /** Leaves the other sections unread, so that their variables may be unset. */
  FeedSettings readForFeed(Path folder) {
    top.section(SettingKeys.TOP);
    FeedSettings settings =
        new FeedSettings(
            top.at("name").value(PipelineName::parse).or(this::nameInUrl),
            target(section("target"), folder),
            maintenance(section("maintenance")),
            retry(section("retry")),
            new TablesSection(top.at("tables")).rules());
    errors.throwIfAny();
    return settings;
  }

  /** The default name, unless it depends on a variable that is not set. */
  private Optional<String> nameInUrl() {
    Optional<String> name = nameInUrl("1");
    return name.equals(nameInUrl("2")) ? name : Optional.empty();
  }

  private Optional<String> nameInUrl(String unsetValue) {
    Setting lenient = top(Optional.of(unsetValue), new SettingsErrors(""));
    return SourceLocationSection.url(lenient.at("source").at("url")).map(PipelineName::of);
  }

  private Setting top(Optional<String> unsetValue, SettingsErrors found) {
    return new Setting(
        "", 1, document, new VariableExpander(environment, unsetValue, found), found);
  }

  private Setting section(String name) {
    return top.at(name).section(Objects.requireNonNull(SettingKeys.SECTIONS.get(name)));
  }

  private static Optional<SourceSettings> source(
      Setting source, Optional<SourceLocation> location, String name) {
    List<Glob> include =
        source.at("include").list(SettingsReader::glob).orElse(List.of(new Glob("*")));
    if (include.isEmpty()) {
      source.at("include").fault("is empty, so nothing would be mirrored.", "Use \"*\" for all.");
    }
    List<Glob> exclude = source.at("exclude").list(SettingsReader::glob).orElse(List.of());
    SourceReader reader = SourceLocationSection.reader(source.at("reader"), location);
    String own = PipelineName.PREFIX + name;
    String publication = source.value("publication", PipelineName::publication, own);
    String slot = source.value("slot", PipelineName::slot, own);
    Map<String, String> debezium =
        location.flatMap(SourceLocation::databaseUrl).orElse(null) instanceof ConnectorUrl url
            ? ConnectorProperties.merge(url, include, exclude, source.at("debezium"))
            : source.at("debezium").properties();
    OnBadValue onBadValue =
        source.value("on-bad-value", Choices.of(OnBadValue.class), OnBadValue.RECORD);
    int copyThreads =
        source.value(
            "copy-threads",
            Quantities.count(1, 64),
            Math.min(Runtime.getRuntime().availableProcessors(), 4));
    OptionalLong copyRate = source.value("copy-rate", Quantities::rate, OptionalLong.empty());
    return location.map(
        valid ->
            new SourceSettings(
                valid,
                reader,
                include,
                exclude,
                publication,
                slot,
                debezium,
                onBadValue,
                copyThreads,
                copyRate));
  }

  private static Glob glob(String pattern) {
    Glob glob = new Glob(pattern);
    if (glob.lacksSchema()) {
      throw new InvalidValueException(Glob.LACKS_SCHEMA, Glob.ADD_SCHEMA);
    }
    return glob;
  }

  private TargetSettings target(Setting target, Path folder) {
    Setting setting = target.at("warehouse");
    Optional<String> warehouse =
        setting.value(text -> WarehouseLocation.locate(text, folder, home));
    Map<String, String> catalog = new HashMap<>(target.at("catalog").properties());
    catalog.computeIfPresent("type", (key, type) -> type.strip().toLowerCase(Locale.ROOT));
    if (warehouse.isEmpty()) {
      setting.missing(
          "is required.", "Set it to a folder, such as ./warehouse, or to s3://bucket.");
    } else if (!WarehouseLocation.isLocal(warehouse.get())
        && !catalog.containsKey("type")
        && !catalog.containsKey("catalog-impl")) {
      setting.fault(
          "is not on this machine, so it cannot hold the default catalog, which is a SQLite file.",
          "Set target.catalog.type.");
    }
    if (catalog.containsKey("type") && catalog.containsKey("catalog-impl")) {
      target.at("catalog").fault("has both type and catalog-impl.", "Keep one.");
    }
    return new TargetSettings(
        warehouse.orElse(""),
        catalog,
        target.value(
            "namespace", text -> NameTemplate.check(text, NAMESPACE_PLACEHOLDERS), "{schema}"),
        target.value("format-version", Quantities.count(2, 3), 2));
  }

  private static MaintenanceSettings maintenance(Setting maintenance) {
    Optional<Duration> age = maintenance.at("keep-snapshots").value(ANY_DURATION);
    return new MaintenanceSettings(
        maintenance.value("enabled", Quantities::flag, true),
        age.orElse(Duration.ofDays(1)),
        maintenance.value(
            "max-snapshots",
            Quantities.count(1, 1_000_000),
            age.isPresent() ? Integer.MAX_VALUE : MaintenanceSettings.DEFAULT_CAP),
        maintenance.value("keep-for-consumers", ANY_DURATION, Duration.ofDays(2)));
  }

  private static RetrySettings retry(Setting retry) {
    return new RetrySettings(
        retry.value("give-up-after", ANY_DURATION, Duration.ofMinutes(10)),
        retry.value("hold-log-for", ANY_DURATION, Duration.ofHours(6)),
        retry.value("hold-log-size", Quantities.size(0), 4L << 30));
  }

  private static AuditSettings audit(Setting audit) {
    return new AuditSettings(
        audit.value(
            "every", Quantities.durationOrOff("1s", "3650d"), Optional.of(Duration.ofDays(1))),
        audit.value("duty", Quantities::percentage, 0.02));
  }

  private static Optional<Secret> hashSecret(Setting setting, boolean required) {
    Optional<Secret> secret = setting.text().filter(text -> !text.isBlank()).map(Secret::new);
    if (required && secret.isEmpty()) {
      setting.missing(
          "is required, since a column is hashed.",
          "Set it, at the top level, to a long random text.");
    }
    return secret;
  }
}
