package io.icewake.simulation;

import static io.icewake.failure.StandardErrorCode.STATE_DAMAGED;
import static io.icewake.state.TableCheckpoint.Phase.STREAMING;
import static io.icewake.testing.SampleState.NOW;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.icewake.catalog.InternalTables;
import io.icewake.failure.Failures;
import io.icewake.source.TableName;
import io.icewake.state.Approvals;
import io.icewake.state.FormerTable;
import io.icewake.state.PipelineState;
import io.icewake.state.StateTable;
import io.icewake.state.TableCheckpoint;
import io.icewake.state.TableCheckpoint.Published;
import io.icewake.state.TableCounters;
import io.icewake.state.TableGroup;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.iceberg.ReachableFileUtil;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.FileInfo;
import org.apache.iceberg.io.SupportsPrefixOperations;
import org.junit.jupiter.api.Test;

/** What the state costs in the catalog and the store, and that it outlasts their faults. */
class StateStorageTest {
  private static final TableIdentifier NAME = InternalTables.state("shop");

  private final SimulatedStore store = new SimulatedStore(Clock.systemUTC());
  private final Metastore metastore = new Metastore(store, new Trace(line -> {}));
  private final FileIO io = store.io(CallInterceptor.OPEN);
  private final List<String> calls = new ArrayList<>();
  private CallInterceptor faults = CallInterceptor.OPEN;

  @Test
  void idleTablesCostNothingWhereverTheBarrierHasGotTo() {
    StateTable state = process();
    state.update(last -> at(0, 3000, table -> 0, table -> 0));
    String base = base();

    for (int round = 1; round <= 12; round++) {
      int barrier = round;
      // Some have yet to pass the barrier.
      PipelineState next =
          at(barrier, 3000, n -> n == 7 ? barrier : 0, n -> n % 3 == 0 ? barrier - 1 : barrier);
      state.update(last -> next);

      assertThat(base()).isEqualTo(base);
      assertThat(io.newInputFile(metadata().metadataFileLocation()).getLength()).isLessThan(6000);
      assertThat(state.read()).isEqualTo(next);
    }
    assertThat(process().read()).isEqualTo(state.read());
    assertThat(io.newInputFile(base).getLength()).isLessThan(3000 * 150);
  }

  @Test
  void aCheckpointOfBusyTablesWritesAtMostOneBaseAndReadsNone() {
    StateTable state = process();
    for (int round = 0; round < 30; round++) {
      int barrier = round;
      calls.clear();
      state.update(last -> at(barrier, 200, table -> barrier, table -> barrier));

      assertThat(io.newInputFile(metadata().metadataFileLocation()).getLength()).isLessThan(50_000);
      if (round > 10) {
        assertThat(calls)
            .filteredOn(call -> call.matches(".*(avro|copy)|LIST.*"))
            .doesNotHaveDuplicates()
            .allMatch(call -> call.matches("(CREATE|WRITE|DELETE) .*"));
      }
    }
    assertThat(bases()).hasSize(2);
  }

  @Test
  void icebergReadsTheTableAsEmptyAndTakesItsBaseForNoOrphan() {
    process().update(last -> at(0, 3, table -> 0, table -> 0));
    Table table = metastore.catalog(CallInterceptor.OPEN).loadTable(NAME);

    assertThat(table.newScan().planFiles()).isEmpty();
    assertThat(ReachableFileUtil.manifestListLocations(table)).isEqualTo(bases());
  }

  @Test
  void theStateOutlastsAnotherEnginesExpiryDuringACheckpoint() {
    StateTable owner = process();
    owner.update(last -> at(0, 3, table -> 0, table -> 0));
    PipelineState next = at(1, 3, table -> 0, table -> 1);
    CallInterceptor checkpoints =
        (call, subject) -> {
          owner.update(last -> next);
          return null;
        };

    Table engine = metastore.catalog(checkpoints).loadTable(NAME);
    engine
        .expireSnapshots()
        .planWith(new DirectExecutorService())
        .executeDeleteWith(new DirectExecutorService())
        .commit();

    assertThat(store.has(base())).as("Iceberg has kept the head's manifest list").isFalse();
    assertThat(process().read()).isEqualTo(next);
  }

  @Test
  void anIdlePipelineWritesItsBaseAnewNowAndThen() {
    StateTable state = process();
    state.update(last -> at(0, 3, table -> 0, table -> 0));
    String first = base();

    for (int round = 1; round < 250; round++) {
      int barrier = round;
      state.update(last -> at(barrier, 3, table -> 0, table -> barrier));
    }

    assertThat(bases()).hasSize(2).contains(first);
  }

  @Test
  void aChangeOfTheOwnerAloneWritesNoBase() {
    process().update(last -> at(0, 100, table -> 0, table -> 0));
    process().update(last -> at(1, 100, table -> 1, table -> 1));

    for (int round = 0; round < 10; round++) {
      process().update(last -> last.withOwner(last.epoch() + 1, null));
    }

    assertThat(bases()).hasSize(1);
  }

  @Test
  void noBaseIsDeletedWhereGarbageCollectionIsOff() {
    StateTable state = process();
    state.update(last -> last);
    Table table = metastore.catalog(CallInterceptor.OPEN).loadTable(NAME);
    table.updateProperties().set("gc.enabled", "false").commit();

    for (int round = 0; round < 3; round++) {
      int barrier = round;
      state.update(last -> at(barrier, 600, n -> barrier, n -> barrier));
    }

    assertThat(bases()).hasSizeGreaterThan(3);
  }

  @Test
  void aReaderWhoseBaseIsFoldedAwayMeanwhileGetsTheLaterState() {
    StateTable owner = new StateTable(metastore.catalog(CallInterceptor.OPEN), "shop");
    owner.update(last -> at(0, 600, table -> 0, table -> 0));
    String first = base();
    faults =
        (call, subject) -> {
          for (int round = 1; call == ExternalCall.READ && store.has(first); round++) {
            int barrier = round;
            owner.update(last -> at(barrier, 600, table -> barrier, table -> barrier));
          }
          return null;
        };

    assertThat(process().read()).isEqualTo(at(2, 600, table -> 2, table -> 2));
  }

  @Test
  void aCallThatTheStoreRefusesIsRepeatedWithTheTableLoadedAnew() {
    StateTable state = process();
    state.update(last -> at(0, 600, table -> 0, table -> 0));
    state.read();
    calls.clear();
    faults =
        (call, subject) ->
            call == ExternalCall.CREATE && !calls.contains("LOAD state_shop")
                ? Fault.TABLE_REFUSED
                : null;

    state.update(last -> at(1, 600, table -> 1, table -> 1));

    assertThat(calls).startsWith("CREATE state_shop.avro", "LOAD state_shop");
    assertThat(process().read().position()).isEqualTo("1");
  }

  @Test
  void aLostOrDamagedBaseIsNamedAndLeavesTheOwnerReadable() throws IOException {
    process().update(last -> at(5, 20, table -> 0, table -> 5));
    byte[] whole;
    try (InputStream in = io.newInputFile(base()).newStream()) {
      whole = in.readAllBytes();
    }
    byte[] altered = whole.clone();
    altered[new String(whole, ISO_8859_1).indexOf("H4sI") + 500] ^= 1;

    for (byte[] bytes : List.of(new byte[0], Arrays.copyOf(whole, whole.length / 2), altered)) {
      try (OutputStream out = io.newOutputFile(base()).createOrOverwrite()) {
        out.write(bytes);
      }
      assertDamaged("is damaged");
    }
    io.deleteFile(base());
    io.deleteFile(base() + ".copy");
    assertDamaged("is gone");
    assertThat(process().readWithoutTables().position()).isEqualTo("5");
  }

  @Test
  void noFaultLosesAFileThatACommitNamesOrLeavesGarbageForGood() {
    long seed = Long.getLong("seed", 17);
    System.out.println("seed " + seed);
    SeededRandom random = new SeededRandom(seed);
    List<PipelineState> made = new ArrayList<>();
    List<String> wrong = new ArrayList<>();
    store.watch(
        lost -> {
          if (metadata() != null && metadata().currentSnapshot() != null && lost.equals(base())) {
            wrong.add("deleted " + lost);
          }
        });
    metastore.watch(
        (name, table) -> {
          PipelineState read =
              new StateTable(metastore.catalog(CallInterceptor.OPEN), "shop").read();
          if (read.position() != null
              && !read.equals(made.get(Integer.parseInt(read.position())))) {
            wrong.add("misread " + read.position());
          }
        });
    faults =
        (call, subject) -> {
          if (random.chance(0.1)) {
            metastore.deliverDelayed();
          }
          if (call == ExternalCall.COMMIT && random.chance(0.4)) {
            return random.pick(List.of(Fault.LOST_REPLY, Fault.FALSE_CONFLICT, Fault.LATE_COMMIT));
          }
          return random.chance(0.1) ? Fault.once(call) : null;
        };
    List<StateTable> processes = new ArrayList<>(List.of(process(), process()));
    for (int round = 0; round < 150; round++) {
      PipelineState next = anyState(round, random);
      made.add(next);
      if (random.chance(0.1)) {
        processes.set(random.between(0, 1), process());
      }
      try {
        random.pick(processes).update(last -> next);
      } catch (RuntimeException e) {
        assertThat(Failures.kind(e)).as("%s", e).isEqualTo(Failures.Kind.OUTAGE);
      }
    }
    faults = CallInterceptor.OPEN;
    StateTable last = process();
    for (int round = 0; round < 3; round++) {
      int barrier = made.size();
      made.add(at(barrier, 600, table -> barrier, table -> barrier));
      last.update(state -> made.get(barrier));
    }

    assertThat(wrong).isEmpty();
    assertThat(bases()).hasSize(2).anyMatch(file -> file.matches(".*-[1-9]\\d-[-\\w]{36}\\.avro"));
    assertThat(files(".copy")).hasSize(2);
  }

  private void assertDamaged(String how) {
    assertThatThrownBy(process()::read)
        .hasMessageContainingAll(base(), how, "resync --all")
        .matches(failure -> Failures.problem(failure).is(STATE_DAMAGED));
  }

  private StateTable process() {
    return new StateTable(
        metastore.catalog(
            (call, subject) -> {
              calls.add(call + " " + subject);
              return faults.pass(call, subject);
            }),
        "shop");
  }

  private TableMetadata metadata() {
    return metastore.table(NAME);
  }

  private String base() {
    return metadata().currentSnapshot().manifestListLocation();
  }

  private List<String> bases() {
    return files(".avro");
  }

  private List<String> files(String ending) {
    List<String> files = new ArrayList<>();
    for (FileInfo file : ((SupportsPrefixOperations) io).listPrefix(metadata().location())) {
      files.add(file.location());
    }
    return files.stream().filter(file -> file.endsWith(ending)).toList();
  }

  /** Tables come and go, stop, run ahead of a slow one, or stand at a mark of their own. */
  private static PipelineState anyState(int barrier, SeededRandom random) {
    List<TableCheckpoint> tables = new ArrayList<>();
    for (int n = random.between(0, 1), end = random.between(0, 120); n < end; n++) {
      TableCheckpoint table = table(n, random.chance(0.3) ? barrier : 0, random.between(0, 20));
      Published commit = table.published();
      List<Published> commits =
          Arrays.asList(
              commit,
              null,
              commit.withThrough(null),
              commit.withEarlier(new Published.Earlier("3", commit.snapshotId())),
              commit.withEarlier(new Published.Earlier("3", 9)));
      tables.add(table.with(random.pick(commits), List.of()));
    }
    List<String> some = List.of("a", "b", "c").subList(0, random.between(0, 3));
    return new PipelineState(
        PipelineState.FORMAT_VERSION,
        1,
        null,
        Integer.toString(barrier),
        tables,
        List.of(),
        null,
        some,
        List.of(new TableGroup(tables.stream().map(TableCheckpoint::source).toList(), NOW)),
        new Approvals(List.of(), some),
        some.isEmpty() ? null : "\n" + String.join("\n\n", some) + "\n",
        null,
        some.stream().map(name -> new FormerTable(new TableName("s", name), some, NOW)).toList(),
        List.of());
  }

  /**
   * The state at a barrier.
   *
   * @param commits gives the barrier of each table's last commit
   * @param passed gives the last barrier that it has passed
   */
  private static PipelineState at(
      int barrier, int count, IntUnaryOperator commits, IntUnaryOperator passed) {
    List<TableCheckpoint> tables =
        IntStream.range(0, count)
            .mapToObj(n -> table(n, commits.applyAsInt(n), passed.applyAsInt(n)))
            .toList();
    return new PipelineState(
        PipelineState.FORMAT_VERSION,
        1,
        null,
        Integer.toString(barrier),
        tables,
        List.of(),
        null,
        List.of(),
        tables.stream().map(table -> new TableGroup(List.of(table.source()), NOW)).toList(),
        Approvals.NONE,
        null,
        null,
        List.of(),
        List.of());
  }

  private static TableCheckpoint table(int number, int commit, int passed) {
    Random ids = new Random(number);
    Instant asOf = NOW.plusSeconds(passed);
    Published published =
        new Published(
            new UUID(ids.nextLong(), ids.nextLong()),
            ids.nextLong() * (commit + 1),
            new UUID(ids.nextLong(), ids.nextLong()).toString(),
            Integer.toString(commit),
            Integer.toString(passed),
            "rules");
    TableCounters figures =
        new TableCounters(TableCounters.NONE.writer(), 0, NOW, commit, 1, asOf, 0, 0, 0, 0, 0, 0);
    TableName name = new TableName("public", "t" + number);
    List<String> target = List.of("public", "t" + number);
    List<String> none = List.of();
    return new TableCheckpoint(
        name, target, STREAMING, null, false, published, null, null, figures, none, null, false,
        null, null, null, null);
  }
}
