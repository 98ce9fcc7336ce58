package io.icewake.index;

/**
 * One table's figures. Hits, misses, absences and evictions run from when the index was opened.
 *
 * @param bytes what the table holds of the budget, synopses included
 * @param keys rows whose place is known
 * @param forgotten rows that are counted but not indexed
 * @param hits calls of {@link TableIndex#take} that gave a place
 * @param misses those that asked for an equality delete or a look-up
 * @param absent those that needed no delete
 * @param filtered those of {@code absent} that a synopsis answered while the index was incomplete
 * @param evictions rows forgotten for lack of memory
 */
public record IndexStats(
    long bytes,
    long keys,
    long forgotten,
    long hits,
    long misses,
    long absent,
    long filtered,
    long evictions) {}
