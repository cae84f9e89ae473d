#include "join/local.h"

#include "join/merge.h"

/* Estimates again as often as the build proves the estimate wrong. */
static bool build_index(sj_table *table, const sj_spec *spec, sj_local_input input,
                        sj_thread *thread) {
    const sj_index_shape shape = sj_shape_of(spec->codec, input.shared_bits);
    const size_t rows = sj_partition_rows(input.rows);
    /* The hash spreads distinct keys evenly, so a part with many more rows has repeats. */
    sj_estimate estimate = {2 * spec->codec->sources[input.side].rows / input.parts,
                            thread->expects_repeats};
    while (sj_table_init(table, spec, input.side, shape, estimate, rows, rows, &thread->scratch)) {
        if (sj_table_fill(table, spec, 0, input.rows, 0, &estimate, &thread->scratch)) {
            thread->expects_repeats = table->key_counts[0] < rows;
            return true;
        }
        sj_arena_reset(&thread->scratch);
    }
    return false;
}

bool sj_local_build(sj_local *local, const sj_spec *spec, sj_local_input input, sj_thread *thread) {
    sj_arena *arena = &thread->scratch;
    sj_arena_reset(arena);
    const bool built = spec->algorithm == SJ_ALGORITHM_MERGE
                           ? sj_merge_build(&local->table, spec, input.side, input.rows,
                                            &thread->cursor->comparisons, arena)
                           : build_index(&local->table, spec, input, thread);
    if (!built || !sj_probe_session_init(&local->session, &local->table, spec, 1, false, arena))
        return false;
    sj_probe_session_clear(&local->session, 0);
    return true;
}

void sj_local_start(sj_local *local, sj_partition probe_rows, sj_thread *thread) {
    if (local->table.sorted_codes)
        probe_rows = sj_partition_sort(probe_rows, &thread->scratch);
    local->probe_rows = (sj_partition_reader){.partition = probe_rows};
    local->finishing = false;
}

bool sj_local_next(sj_local *local, sj_thread *thread, sj_emitted *emitted) {
    while (!sj_probe_next(thread->cursor, emitted)) {
        sj_batch batch;
        if (local->finishing || !sj_job_alive(thread->output.sink->job))
            return false;
        local->finishing = !sj_partition_read(&local->probe_rows, &batch);
        if (local->finishing)
            sj_probe_finish(thread->cursor, &local->session, 0);
        else
            sj_probe_batch(thread->cursor, &local->session, batch);
    }
    return true;
}
