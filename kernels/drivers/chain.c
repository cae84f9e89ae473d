#include "drivers/chain.h"

void sj_chain_init(sj_chain_state *chain, const sj_input *tables, const sj_step *steps,
                   size_t count, sj_budget *budget) {
    size_t keys = 0;
    for (size_t index = 0; index < count; index++)
        keys += steps[index].keys;
    *chain = (sj_chain_state){.tables = tables};
    sj_arena_init(&chain->arena, budget, -1, 0);
    chain->placed = sj_arena_allocate(&chain->arena, (count + 1) * keys * sizeof *chain->placed);
}

void sj_chain_release(sj_chain_state *chain) {
    sj_arena_release(&chain->intermediates[0].arena);
    sj_arena_release(&chain->intermediates[1].arena);
    sj_arena_release(&chain->arena);
}

/* The last join's output holds row numbers, not keys. So each key becomes a dictionary column: the
 * row numbers are its indices, the table's column is its dictionary, and padding is a NULL index.
 */
static sj_input keys_of_output(sj_chain_state *chain, const sj_step *step) {
    const sj_intermediate *from = chain->output;
    sj_column *flat = sj_arena_allocate(&chain->arena, step->keys * sizeof *flat);
    sj_column *columns =
        sj_arena_allocate(&chain->arena, from->chunk_count * step->keys * sizeof *columns);
    for (size_t key = 0; key < step->keys; key++) {
        const sj_key_source source = step->left[key];
        if (!flat || !columns ||
            !sj_flatten(&chain->tables[source.table], source.column, &flat[key], &chain->arena))
            break;
        for (size_t chunk = 0; chunk < from->chunk_count; chunk++) {
            sj_column *column = &columns[chunk * step->keys + key];
            *column = *sj_source_column(&from->source, chunk, source.table);
            column->dictionary = &flat[key];
        }
    }
    return (sj_input){columns, step->keys, from->chunk_count};
}

void sj_chain_inputs(sj_chain_state *chain, const sj_step *step, size_t table, sj_input inputs[2]) {
    size_t wanted[SJ_MAX_KEYS];
    for (size_t key = 0; key < step->keys; key++)
        wanted[key] = step->left[key].column;
    inputs[SJ_LEFT] = chain->output
                          ? keys_of_output(chain, step)
                          : sj_input_pick(chain->tables, wanted, step->keys, &chain->arena);
    inputs[SJ_RIGHT] = sj_input_pick(&chain->tables[table], step->right, step->keys, &chain->arena);
}

/* Finds a key of the step that equals the placement's key `wanted`, and notes it in *left. A padded
 * row is not on the worker that NULL hashes to, so a padded column will not do if NULLs can match.
 */
static bool find_placed_key(const sj_chain_state *chain, const sj_step *step, size_t wanted,
                            sj_left_placement *left) {
    for (size_t i = 0; i < chain->placed_count; i++) {
        const sj_placed_column *known = &chain->placed[i];
        const bool padded = chain->padded_tables >> known->source.table & 1;
        if (known->key != wanted || (padded && known->encoding.null_is_value))
            continue;
        for (size_t key = 0; key < step->keys; key++)
            if (step->left[key].table == known->source.table &&
                step->left[key].column == known->source.column) {
                left->keys[wanted] = key;
                left->encodings[wanted] = known->encoding;
                return true;
            }
    }
    return false;
}

sj_left_placement sj_chain_left_placement(const sj_chain_state *chain, const sj_step *step) {
    sj_left_placement left = {chain->output ? chain->output->starts : NULL, chain->placement,
                              .has_keys = chain->placement.key_count > 0};
    for (size_t key = 0; key < chain->placement.key_count; key++)
        left.has_keys &= find_placed_key(chain, step, key, &left);
    return left;
}

static sj_intermediate *spare_intermediate(sj_chain_state *chain) {
    return &chain->intermediates[chain->output == &chain->intermediates[0]];
}

sj_intermediate *sj_chain_next_output(sj_chain_state *chain, unsigned workers,
                                      size_t payload_bytes) {
    sj_intermediate *next = spare_intermediate(chain);
    return sj_intermediate_init(next, chain->output, workers, payload_bytes, chain->arena.budget)
               ? next
               : NULL;
}

/* Whether the step emits right rows that are not where their placing keys hash to. That happens if
 * the step has a key beyond the placement's: a right row that is NULL in it counts as a NULL row,
 * and a right or full join emits it from the worker that scans it. So it does under nulls_equal
 * too, if the left side has no NULL to match it. */
static bool misplaces_right_rows(const sj_step *step, const sj_left_placement *left) {
    uint64_t placing = 0;
    for (size_t i = 0; i < left->placement.key_count; i++)
        placing |= UINT64_C(1) << left->keys[i];
    return (step->kind == SJ_JOIN_RIGHT || step->kind == SJ_JOIN_FULL) &&
           placing != sj_low_mask((unsigned)step->keys);
}

void sj_chain_advance(sj_chain_state *chain, const sj_step *step, size_t table,
                      const sj_left_placement *left, const sj_output_placement *output) {
    sj_intermediate *next = spare_intermediate(chain);
    if (chain->output)
        sj_arena_release(&chain->output->arena);
    chain->output = next;
    sj_intermediate_seal(next);

    const bool right_placed =
        output->placed[SJ_RIGHT] && !(output->stayed && misplaces_right_rows(step, left));
    chain->placement = output->placement;
    if (!output->stayed)
        chain->placed_count = 0;
    for (size_t i = 0; i < chain->placement.key_count; i++) {
        const size_t key = output->stayed ? left->keys[i] : i;
        if (output->placed[SJ_LEFT] && !output->stayed)
            chain->placed[chain->placed_count++] =
                (sj_placed_column){step->left[key], i, output->encodings[SJ_LEFT][key]};
        if (right_placed)
            chain->placed[chain->placed_count++] =
                (sj_placed_column){{table, step->right[key]}, i, output->encodings[SJ_RIGHT][key]};
    }
    if (step->kind == SJ_JOIN_LEFT || step->kind == SJ_JOIN_FULL)
        chain->padded_tables |= UINT64_C(1) << table;
    if (step->kind == SJ_JOIN_RIGHT || step->kind == SJ_JOIN_FULL)
        chain->padded_tables |= sj_low_mask((unsigned)table);
}
