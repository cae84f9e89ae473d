#include "cluster/replicas.h"

#include "gather/arrange.h"

/* A bit for each row that has passed between this rank and another, in one direction. */
typedef struct {
    uint8_t *bits;
    size_t count;
    size_t next; /* the bit that a walk over the parcels has come to */
} bit_list;

/* What the owner of a row has heard of its replicas. */
enum { SOME_WITHHELD = 1, ONE_STANDS = 2 };

static bit_list *lists_for(const sj_parcel_list *parcels, unsigned ranks, sj_arena *arena) {
    bit_list *lists = sj_arena_zeroed(arena, ranks * sizeof *lists);
    for (const sj_parcel *parcel = parcels->first; lists && parcel; parcel = parcel->next)
        lists[parcel->rank].count += parcel->count;
    for (unsigned rank = 0; lists && rank < ranks; rank++)
        lists[rank].bits = sj_arena_zeroed(arena, lists[rank].count / 8 + 1);
    return lists;
}

static void take_bits(void *state, unsigned from, const char *bytes, size_t size) {
    memcpy(((bit_list *)state)[from].bits, bytes, size);
}

/* Sends each rank its list of `out`, and fills `in` with theirs. Both can then be walked again. */
static bool swap_lists(bit_list *out, bit_list *in, sj_ranks *ranks, sj_arena *arena) {
    const sj_network *network = ranks->network;
    sj_streams streams = {ranks, arena, take_bits, in};
    if (!sj_streams_open(&streams))
        return false;
    for (unsigned step = 1; step <= network->ranks; step++) {
        const unsigned to = (network->rank + step) % network->ranks;
        out[to].next = in[to].next = 0;
        if (out[to].count)
            sj_streams_send(&streams, to, (char *)out[to].bits, sj_divide_up(out[to].count, 8));
    }
    return sj_streams_close(&streams);
}

static bool read_bit(bit_list *list) {
    return sj_bit(list->bits, list->next++);
}

static void write_bit(bit_list *list, bool value) {
    uint8_t *byte = &list->bits[list->next / 8];
    const unsigned shift = list->next++ % 8;
    *byte = (uint8_t)((*byte & ~(1U << shift)) | (unsigned)value << shift);
}

/* The chunk's rows of the side, if it has them alone. The result is this call's own to change. */
static uint32_t *alone_in(const sj_pairs *chunk, sj_side side) {
    return sj_rows_of(chunk, sj_other(side)) ? NULL : (uint32_t *)sj_rows_of(chunk, side);
}

/* As the owner: turns each replica's report, in place, into whether it stands. */
static void judge(const sj_parcel_list *sent, bool matched, bit_list *reports, unsigned ranks,
                  uint8_t *heard) {
    for (const sj_parcel *parcel = sent->first; !matched && parcel; parcel = parcel->next)
        for (size_t i = 0; i < parcel->count; i++)
            heard[parcel->rows[i]] |= read_bit(&reports[parcel->rank]) ? 0 : SOME_WITHHELD;
    for (unsigned rank = 0; rank < ranks; rank++)
        reports[rank].next = 0;
    for (const sj_parcel *parcel = sent->first; parcel; parcel = parcel->next) {
        bit_list *list = &reports[parcel->rank];
        for (size_t i = 0; i < parcel->count; i++) {
            const bool stands = sj_bit(list->bits, list->next) && !heard[parcel->rows[i]];
            heard[parcel->rows[i]] |= stands ? ONE_STANDS : 0;
            write_bit(list, stands);
        }
    }
}

static void drop_rows(sj_result *result, sj_side side, const uint8_t *stands) {
    sj_pairs *const chunks = (sj_pairs *)result->chunks;
    size_t kept_chunks = 0;
    for (size_t c = 0; c < result->chunk_count; c++) {
        sj_pairs chunk = chunks[c];
        uint32_t *rows = alone_in(&chunk, side);
        size_t kept = rows ? 0 : chunk.count;
        for (size_t i = 0; rows && i < chunk.count; i++) {
            rows[kept] = rows[i];
            kept += stands[rows[i]];
        }
        result->stats.output_rows -= chunk.count - kept;
        chunk.count = kept;
        chunks[kept_chunks] = chunk;
        kept_chunks += kept > 0;
    }
    result->chunk_count = kept_chunks;
}

bool sj_settle_replicas(const sj_shipment *shipment, sj_side side, bool matched, sj_result *result,
                        sj_ranks *ranks, sj_arena *arena) {
    const unsigned count = ranks->network->ranks;
    bit_list *held = lists_for(&shipment->arrived, count, arena);
    bit_list *owned = lists_for(&shipment->sent, count, arena);
    uint8_t *alone = sj_arena_zeroed(arena, shipment->arrivals.rows + 1);
    uint8_t *heard = sj_arena_zeroed(arena, shipment->writer.source.rows + 1);
    if (!held || !owned || !alone || !heard || sj_failed(&ranks->job->outcome))
        return false;

    for (const sj_pairs *chunk = result->chunks; chunk < result->chunks + result->chunk_count;
         chunk++)
        for (size_t i = 0; alone_in(chunk, side) && i < chunk->count; i++)
            alone[alone_in(chunk, side)[i]] = true;
    const uint8_t *report = alone;
    for (const sj_parcel *parcel = shipment->arrived.first; parcel; parcel = parcel->next)
        for (size_t i = 0; i < parcel->count; i++)
            write_bit(&held[parcel->rank], *report++);
    if (!swap_lists(held, owned, ranks, arena))
        return false;

    judge(&shipment->sent, matched, owned, count, heard);
    if (!swap_lists(owned, held, ranks, arena))
        return false;

    uint8_t *verdict = alone;
    for (const sj_parcel *parcel = shipment->arrived.first; parcel; parcel = parcel->next)
        for (size_t i = 0; i < parcel->count; i++)
            *verdict++ = read_bit(&held[parcel->rank]);
    drop_rows(result, side, alone);
    return true;
}
