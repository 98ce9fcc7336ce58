package io.icewake.failure;

import static java.util.stream.Collectors.joining;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** A failure that is not a bug. Its message has a line for each of its problems. */
public abstract class ProblemException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final Problem[] problems;

  protected ProblemException(List<Problem> problems, @Nullable Throwable source) {
    super(problems.stream().map(Problem::message).collect(joining(System.lineSeparator())), source);
    this.problems = problems.toArray(Problem[]::new);
  }

  /** The first problem. Only a {@link SetupException} can have more. */
  public Problem problem() {
    return problems[0];
  }

  public List<Problem> problems() {
    return List.of(problems);
  }
}
