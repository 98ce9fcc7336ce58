package io.icewake.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.icewake.config.Settings;
import io.icewake.config.SettingsFile;
import io.icewake.launch.PipelineFactory;
import io.icewake.pipeline.PipelineContext;
import io.icewake.pipeline.PipelineRunner;
import io.icewake.source.ChangeStream;
import io.icewake.source.Source;
import io.icewake.source.TableName;
import io.icewake.state.AdminRequest;
import io.icewake.state.PipelineOwner;
import io.icewake.state.PipelineState;
import io.icewake.testing.MysqlDatabase;
import io.icewake.testing.SimulatedClock;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.BiFunction;

/**
 * The real {@link PipelineRunner} on a real MySQL or MariaDB, with a simulated lake, clock and
 * workers.
 */
final class MysqlSimulation {
  private static final Duration TICK = Duration.ofMillis(200);
  private static final int MOST_TICKS = 5000;

  private final SimulatedClock clock = new SimulatedClock();
  private final SimulatedStore store = new SimulatedStore(clock);
  private final Metastore metastore = new Metastore(store, new Trace(line -> {}));
  private final MysqlDatabase database;
  private final SeededRandom random;
  private String settings = "";
  private CallInterceptor faults = CallInterceptor.OPEN;
  private SimulatedWorkers workers;
  private Source source;
  private boolean dead;
  private int ticks;

  MysqlSimulation(MysqlDatabase database, SeededRandom random) {
    this.database = database;
    this.random = random;
  }

  Metastore metastore() {
    return metastore;
  }

  SnapshotReader reader() {
    return new SnapshotReader(store.io(CallInterceptor.OPEN));
  }

  /** Takes all settings but the source, in which DB stands for the database. */
  void configure(String yaml) {
    settings = yaml.replace("DB", database.name());
  }

  Settings settings() {
    String text = "source: {url: '%s', copy-threads: 1}\n%s".formatted(database.url(), settings);
    return SettingsFile.parse(text, Path.of("/"), Map.of(), 1L << 32);
  }

  /** {@link Fault#CRASH} kills the process. */
  void inject(CallInterceptor next) {
    faults = next;
  }

  /** Leaves the request for the next process. */
  void resync(String table) {
    new SimulatedOperator(
            metastore.catalog(CallInterceptor.OPEN), settings(), clock, new Trace(line -> {}))
        .ask(AdminRequest.Kind.RESYNC, List.of(new TableName(database.name(), table)));
  }

  /** As {@code run --once}. */
  PipelineState catchUp() {
    return run(true, () -> true);
  }

  /** As {@code run --once}, with some work after each poll of the log. */
  PipelineState catchUp(Callable<Boolean> work) {
    return run(true, work);
  }

  /** Runs a process until it is killed, or until the work after a poll of the log returns false. */
  void runWhile(Callable<Boolean> work) {
    try {
      run(false, work);
    } catch (SimulatedCrash expected) {
      // A kill ends the connection that holds the claim, even before the pipeline has started.
      source.close();
    }
  }

  private PipelineState run(boolean once, Callable<Boolean> work) {
    dead = false;
    ticks = 0;
    PipelineRunner[] runner = new PipelineRunner[1];
    Runnable tick =
        () -> {
          assertThat(++ticks).as("polls of the log").isLessThan(MOST_TICKS);
          clock.advance(TICK);
          workers.advance(0.5);
          if (!runner[0].isStopping() && !call(work)) {
            runner[0].stop();
          }
        };
    Settings parsed = settings();
    runner[0] =
        new PipelineRunner(
            new PipelineContext(
                parsed,
                metastore.catalog(this::pass),
                unused -> source = afterEachPoll(PipelineFactory.source(parsed), tick),
                () -> workers = new SimulatedWorkers(random),
                clock),
            new PipelineOwner("d", "d", 1, clock.instant(), clock.instant(), null),
            (stopping, time, unit) -> {
              clock.advance(Duration.ofMillis(unit.toMillis(time)));
              // The server takes a real moment to free a claim.
              return stopping.await(time / 10, unit);
            });
    return runner[0].run(once);
  }

  private Fault pass(ExternalCall call, String subject) {
    Fault fault = dead ? Fault.outage(call) : faults.pass(call, subject);
    if (fault == Fault.CRASH) {
      dead = true;
      throw new SimulatedCrash();
    }
    return fault;
  }

  private static boolean call(Callable<Boolean> work) {
    try {
      return work.call();
    } catch (Exception e) {
      throw new AssertionError(e);
    }
  }

  private static Source afterEachPoll(Source source, Runnable work) {
    BiFunction<String, Object, Object> afterLog =
        (method, result) -> {
          if (method.equals("poll")) {
            work.run();
          }
          return result;
        };
    return intercept(
        Source.class,
        source,
        (method, result) ->
            result instanceof ChangeStream log
                ? intercept(ChangeStream.class, log, afterLog)
                : result);
  }

  /** Passes the result of each call through a function, with the method's name. */
  private static <T> T intercept(Class<T> type, T real, BiFunction<String, Object, Object> after) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) -> {
              try {
                return after.apply(method.getName(), method.invoke(real, arguments));
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            }));
  }
}
