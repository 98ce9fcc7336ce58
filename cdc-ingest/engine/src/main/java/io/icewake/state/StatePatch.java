package io.icewake.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.icewake.rows.TableApproval;
import io.icewake.text.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/**
 * The parts of a {@link PipelineState} that grow with its tables, as far as they differ from a
 * base. A base is itself a patch, of {@link #EMPTY}. Hot keys are in neither.
 *
 * @param sourceMemory its lines
 */
record StatePatch(
    SharedProgress progress,
    ListPatch<TableCheckpoint> tables,
    ListPatch<String> warnings,
    ListPatch<TableGroup> groups,
    ListPatch<TableApproval> approvals,
    ListPatch<String> matchedRules,
    ListPatch<String> sourceMemory,
    ListPatch<FormerTable> formerTables) {

  static final StatePatch EMPTY =
      new StatePatch(
          SharedProgress.NONE,
          ListPatch.empty(),
          ListPatch.empty(),
          ListPatch.empty(),
          ListPatch.empty(),
          ListPatch.empty(),
          ListPatch.empty(),
          ListPatch.empty());

  /** The part of a state that no patch has. */
  static PipelineState head(PipelineState state) {
    return EMPTY.applyTo(EMPTY, state);
  }

  /** What makes this base into a state. */
  StatePatch to(PipelineState state) {
    SharedProgress moving = SharedProgress.of(state.tables());
    String memory = state.sourceMemory();
    return new StatePatch(
        moving,
        tables.to(
            moving.takeFrom(state.tables()).stream()
                .map(table -> table.withHotKeys(List.of()))
                .toList()),
        warnings.to(state.warnings()),
        groups.to(state.groups()),
        approvals.to(state.approvals().tables()),
        matchedRules.to(state.approvals().matchedRules()),
        sourceMemory.to(
            memory == null || memory.isEmpty() ? List.of() : List.of(memory.split("\n", -1))),
        formerTables.to(state.formerTables()));
  }

  /** The state that this patch makes of its base and its {@link #head}. */
  PipelineState applyTo(StatePatch base, PipelineState head) {
    List<String> memory = sourceMemory.applyTo(base.sourceMemory);
    return new PipelineState(
        PipelineState.FORMAT_VERSION,
        head.epoch(),
        head.owner(),
        head.position(),
        progress.putInto(tables.applyTo(base.tables)),
        head.requests(),
        head.retainedLogBytes(),
        warnings.applyTo(base.warnings),
        groups.applyTo(base.groups),
        new Approvals(approvals.applyTo(base.approvals), matchedRules.applyTo(base.matchedRules)),
        memory.isEmpty() ? null : String.join("\n", memory),
        head.retainedLogTime(),
        formerTables.applyTo(base.formerTables),
        head.renamedTables());
  }

  /** The number of entries that it changes. */
  int entries() {
    return Stream.of(tables, warnings, groups, approvals, matchedRules, sourceMemory, formerTables)
        .mapToInt(list -> list.changed().size())
        .sum();
  }

  /** As JSON in gzip, which has a checksum, and in Base64, since readers expect text. */
  String encode() {
    ByteArrayOutputStream text = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(text)) {
      out.write(Json.write(this).getBytes(UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return Base64.getEncoder().encodeToString(text.toByteArray());
  }

  /**
   * Undoes {@link #encode}.
   *
   * @throws IllegalArgumentException if the text is damaged
   */
  static StatePatch decode(String text, String what) {
    byte[] bytes = Base64.getDecoder().decode(text);
    try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(bytes))) {
      return Json.read(new String(in.readAllBytes(), UTF_8), StatePatch.class, what);
    } catch (IOException e) {
      throw new IllegalArgumentException(e);
    }
  }
}
