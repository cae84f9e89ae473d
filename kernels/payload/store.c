#include "payload/store.h"

/* A destination has about RUNS_PER_LIST runs, until they reach LONGEST_RUN slots. That bounds the
 * room left unused. */
enum { RUNS_PER_LIST = 8, SHORTEST_RUN = 4, LONGEST_RUN = SJ_BATCH };

static unsigned run_bits(size_t rows) {
    return sj_bit_width(sj_clamp(rows / RUNS_PER_LIST, SHORTEST_RUN, LONGEST_RUN)) - 1;
}

void sj_payload_store_init(sj_payload_store *store, const sj_payload *from, size_t expected_rows,
                           bool streaming) {
    const size_t bytes = sj_payload_bytes(from);
    *store = (sj_payload_store){from,
                                {from->simd, from->parts, from->width, .stride = bytes,
                                 .shift = run_bits(expected_rows), .far = streaming},
                                /* Streaming is fast only for whole cache lines. */
                                .streaming = streaming && from->width % SJ_LINE == 0};
}

bool sj_payload_writer_init(sj_payload_writer *writer, sj_payload_store *store, size_t destinations,
                            sj_arena *arena, sj_arena *temporary) {
    *writer = (sj_payload_writer){store, arena,
                                  sj_arena_zeroed(temporary, destinations * sizeof(sj_slot_tail))};
    return writer->tails != NULL;
}

/* A run is a whole number of the store's chunks. */
static bool take_run(sj_payload_writer *writer, sj_slot_tail *tail) {
    sj_payload_store *store = writer->store;
    const size_t count = (size_t)1 << sj_max(store->payload.shift, run_bits(tail->taken));
    const size_t first = atomic_fetch_add(&store->slots, count);
    if (first + count >= SJ_OVERFLOWED)
        return sj_fail(writer->arena->budget->outcome, SJ_INVALID,
                       "an exchange cannot carry the payloads of so many rows: the most is 2^32");
    char *bytes = sj_arena_allocate(writer->arena, count * store->payload.stride);
    sj_slot_run *run = sj_arena_allocate(writer->arena, sizeof *run + count * sizeof(uint32_t));
    if (!bytes || !run)
        return false;
    *run = (sj_slot_run){NULL, first, count, bytes, (uint32_t *)(run + 1)};
    run->next = atomic_exchange(&store->runs, run);
    *tail = (sj_slot_tail){bytes, run->origins, (uint32_t)first, (uint32_t)(first + count),
                           tail->taken + count};
    return true;
}

bool sj_payload_write(sj_payload_writer *writer, const uint32_t *rows, size_t n,
                      const uint32_t *destinations, uint32_t *slots) {
    const sj_payload *from = writer->store->from;
    uint32_t buffer[SJ_BATCH];
    sj_payload_rows found;
    sj_payload_find(from, rows, n, &found);
    sj_deal deal = {sj_payload_part(&found, 0),
                    from->parts,
                    from->chunk_count,
                    sj_payload_origins(from, rows, n, buffer),
                    destinations,
                    writer->tails};
    deal.slots = slots;
    deal.from.streaming = writer->store->streaming;
    for (size_t done = 0; (done = from->simd->deal(&deal, done, n)) < n;)
        if (!take_run(writer, &writer->tails[destinations[done]]))
            return false;
    return true;
}

bool sj_payload_store_seal(sj_payload_store *store, sj_arena *arena) {
    sj_payload *payload = &store->payload;
    const size_t chunks = payload->chunk_count = sj_max(store->slots >> payload->shift, 1);
    uintptr_t *bases = sj_arena_zeroed(arena, (payload->parts + 1) * chunks * sizeof *bases);
    if (!bases)
        return false;
    uintptr_t *origins = bases + payload->parts * chunks;
    for (const sj_slot_run *run = store->runs; run; run = run->next)
        for (size_t chunk = run->first >> payload->shift;
             chunk < (run->first + run->count) >> payload->shift; chunk++) {
            origins[chunk] = (uintptr_t)run->origins - run->first * sizeof(uint32_t);
            for (size_t part = 0; part < payload->parts; part++)
                bases[part * chunks + chunk] =
                    (uintptr_t)run->bytes + part * payload->width - run->first * payload->stride;
        }
    payload->bases = bases;
    payload->origins = origins;
    return true;
}
