package io.icewake.config;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Parse;
import org.snakeyaml.engine.v2.events.AliasEvent;
import org.snakeyaml.engine.v2.events.CollectionStartEvent;
import org.snakeyaml.engine.v2.events.Event;
import org.snakeyaml.engine.v2.events.NodeEvent;
import org.snakeyaml.engine.v2.events.ScalarEvent;
import org.snakeyaml.engine.v2.exceptions.Mark;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;

/**
 * Builds {@link YamlNode}s from the parser's events. The library's own composer bounds neither
 * nesting nor the size to which aliases expand, and stops at the first duplicate key.
 */
final class YamlReader {
  private static final int MAX_DEPTH = 20;
  private static final long MAX_ALIASED_BYTES = 4 << 20;
  private static final int BYTES_PER_NODE = 32;
  private static final Pattern CURLY_QUOTED = Pattern.compile("(?s)[“”„‘’].*[“”‘’]");

  private record Anchored(YamlNode node, long bytes) {}

  private final YamlText text;
  private final SettingsErrors errors;
  private final Iterator<Event> events;
  private final Map<String, Anchored> anchors = new HashMap<>();
  private long bytes;
  private long aliasedBytes;
  private int openBrackets;
  private int line = 1;

  private YamlReader(YamlText text, SettingsErrors errors) {
    this.text = text;
    this.errors = errors;
    // With a smaller buffer the parser copies a long value once for each refill.
    LoadSettings settings =
        LoadSettings.builder().setBufferSize(text.forParser().length() + 2).build();
    this.events = new Parse(settings).parseString(text.forParser()).iterator();
  }

  /** The file's one document. Errors that leave the rest readable are only recorded. */
  static YamlNode read(String raw, SettingsErrors errors) {
    YamlReader reader = new YamlReader(new YamlText(raw, errors), errors);
    try {
      return reader.document();
    } catch (MarkedYamlEngineException malformed) {
      throw reader.explain(malformed);
    } catch (YamlEngineException | IllegalArgumentException malformed) {
      throw errors.fatal(
          reader.line, "This is not valid YAML.", "Put odd values in single quotes.");
    }
  }

  private YamlNode document() {
    YamlNode document = new YamlNode.Scalar(1, "", true);
    while (events.hasNext()) {
      if (events.next() instanceof NodeEvent start) {
        YamlNode next = node(start, 0);
        if (document.isNull()) {
          document = next;
        } else if (!next.isNull()) {
          errors.add(next.line(), "A second YAML document starts here.", "Keep one in each file.");
        }
      }
    }
    return document;
  }

  private YamlNode node(NodeEvent event, int depth) {
    line = lineOf(event.getStartMark());
    if (depth > MAX_DEPTH) {
      throw errors.tooLarge(
          line, "Values are nested over " + MAX_DEPTH + " deep.", "Flatten them.");
    }
    if (openBrackets == 0 && depth > 0 && text.isIndentedByTab(line)) {
      throw tabIndent(line);
    }
    if (event instanceof AliasEvent alias) {
      return alias(alias);
    }
    long before = bytes;
    YamlNode node =
        event instanceof ScalarEvent scalar
            ? scalar(scalar)
            : collection((CollectionStartEvent) event, depth);
    bytes += BYTES_PER_NODE;
    event
        .getAnchor()
        .ifPresent(name -> anchors.put(name.getValue(), new Anchored(node, bytes - before)));
    return node;
  }

  private YamlNode alias(AliasEvent alias) {
    Anchored anchored = anchors.get(alias.getAlias().getValue());
    if (anchored == null) {
      throw errors.fatal(
          line,
          "YAML reads a leading * as an alias, and this one has no anchor.",
          "Put it in quotes.");
    }
    bytes += anchored.bytes();
    aliasedBytes += anchored.bytes();
    if (aliasedBytes > MAX_ALIASED_BYTES) {
      throw errors.tooLarge(
          line, "Aliases expand the file past 4 MiB.", "Use a glob in place of them.");
    }
    return anchored.node();
  }

  private YamlNode scalar(ScalarEvent event) {
    String value = YamlText.restoreBraces(event.getValue());
    bytes += value.length();
    if (event.getTag().filter(tag -> !tag.startsWith("tag:yaml.org,2002:")).isPresent()
        || (event.getAnchor().isPresent() && event.isPlain() && value.isEmpty())) {
      errors.add(line, "YAML does not read a leading ! or & as text.", "Put the value in quotes.");
    }
    if (event.isPlain() && CURLY_QUOTED.matcher(value).matches()) {
      errors.add(line, "The value is in curly quotes.", "Use straight ones.");
    }
    if (text.hasReplacedSpace(indexOf(event.getStartMark()), indexOf(event.getEndMark()))) {
      errors.add(
          line,
          "The value holds a tab or a no-break space.",
          "Type it again, or write \\t or \\_ within double quotes.");
    }
    return new YamlNode.Scalar(line, value, event.isPlain() && event.getTag().isEmpty());
  }

  private YamlNode collection(CollectionStartEvent start, int depth) {
    int firstLine = line;
    int brackets = start.isFlow() ? 1 : 0;
    openBrackets += brackets;
    List<YamlNode> children = new ArrayList<>();
    while (events.next() instanceof NodeEvent child) {
      children.add(node(child, depth + 1));
    }
    openBrackets -= brackets;
    return start.getEventId() == Event.ID.SequenceStart
        ? new YamlNode.Sequence(firstLine, children)
        : new YamlNode.Mapping(firstLine, entries(children, start.isFlow()));
  }

  private Map<String, YamlNode.Entry> entries(List<YamlNode> keysAndValues, boolean inBraces) {
    Map<String, YamlNode.Entry> entries = new LinkedHashMap<>();
    List<YamlNode> merged = new ArrayList<>();
    for (int at = 0; at < keysAndValues.size(); at += 2) {
      YamlNode value = keysAndValues.get(at + 1);
      if (!(keysAndValues.get(at) instanceof YamlNode.Scalar key)) {
        errors.add(keysAndValues.get(at).line(), "A key is not text.", "Put it in quotes.");
      } else if (inBraces
          && value instanceof YamlNode.Scalar blank
          && blank.plain()
          && blank.text().isEmpty()) {
        // The key is not shown: in {token: abc,def} it is the rest of a secret.
        errors.add(
            key.line(),
            "A key within { } has no value.",
            "Write key: value, with the space, and put quotes around a value that holds a comma or starts with {.");
      } else if (key.plain() && key.text().equals("<<")) {
        merged.addAll(value instanceof YamlNode.Sequence list ? list.items() : List.of(value));
      } else {
        YamlNode.Entry first =
            entries.putIfAbsent(key.text(), new YamlNode.Entry(key.line(), key.text(), value));
        if (first != null) {
          errors.add(
              key.line(),
              "\"%s\" is already set on line %d."
                  .formatted(SettingsErrors.excerpt(key.text()), first.line()),
              "Keep one.");
        }
      }
    }
    for (YamlNode node : merged) {
      if (node instanceof YamlNode.Mapping mapping) {
        mapping.entries().forEach(entries::putIfAbsent);
      } else {
        errors.add(node.line(), "<< merges only mappings.", "Give it the alias of one.");
      }
    }
    return entries;
  }

  /** The parser's own words are never passed on, since they quote the text. */
  private SettingsException explain(MarkedYamlEngineException malformed) {
    int found = lineOf(malformed.getProblemMark());
    int begun = malformed.getContextMark().isPresent() ? lineOf(malformed.getContextMark()) : found;
    String said = malformed.getContext() + " " + malformed.getProblem();
    if (openBrackets == 0 && text.isIndentedByTab(found)) {
      return tabIndent(found);
    }
    if (said.contains("character '`'")) {
      return errors.fatal(
          found, "YAML allows no backtick here.", "Remove a Markdown fence, or use quotes.");
    }
    if (said.contains("escape")) {
      return errors.fatal(
          found,
          "A backslash within double quotes starts an escape.",
          "Use single quotes, or \\\\.");
    }
    if (said.contains("quoted scalar")) {
      return errors.fatal(begun, "A quote is never closed.", "Close it.");
    }
    if (said.contains("simple key")) {
      return errors.fatal(begun, "The line has no key.", "Write key: value, with the space.");
    }
    if (said.contains("while scanning")) {
      return errors.fatal(
          found,
          "A value starts with a mark of YAML's, such as * @ % ! & | >.",
          "Put it in quotes.");
    }
    if (said.contains("flow")) {
      return errors.fatal(
          found,
          "The brackets opened on line " + begun + " lack a comma or their end.",
          "Add what is missing.");
    }
    return errors.fatal(
        found,
        "This is not valid YAML.",
        "Check the indentation and the space after each colon, here and on the line above, and put quotes around a value that holds \": \" or brackets.");
  }

  private SettingsException tabIndent(int at) {
    return errors.fatal(at, "The line is indented with a tab.", "Use spaces.");
  }

  private int lineOf(Optional<Mark> mark) {
    return mark.map(found -> found.getLine() + 1).orElse(line);
  }

  private static int indexOf(Optional<Mark> mark) {
    return mark.orElseThrow().getIndex();
  }
}
