/* A store holds the payloads that an exchange has delivered. Each destination's lie together.
 *
 * Every sending thread has a writer, which takes runs of slots from the store as its destinations
 * fill up. Once all have finished, sealing makes the slots readable. */
#pragma once

#include <stdatomic.h>

#include "payload/payload.h"

typedef struct sj_slot_run {
    struct sj_slot_run *next;
    size_t first, count; /* its slots */
    char *bytes;
    uint32_t *origins;
} sj_slot_run;

typedef struct {
    const sj_payload *from; /* what is sent: an input, or another store's payload */
    sj_payload payload;     /* what has arrived, once it is sealed */
    bool streaming;
    atomic_size_t slots; /* taken so far */
    _Atomic(sj_slot_run *) runs;
} sj_payload_store;

typedef struct {
    sj_payload_store *store;
    sj_arena *arena;
    sj_slot_tail *tails; /* by destination */
} sj_payload_writer;

/* A writer will send about `expected_rows` to each destination. With `streaming`, the payloads
 * bypass the cache. */
void sj_payload_store_init(sj_payload_store *store, const sj_payload *from, size_t expected_rows,
                           bool streaming);

/* The runs come from `arena`. `temporary` may be reset once the writer has finished. False if the
 * job has failed. */
bool sj_payload_writer_init(sj_payload_writer *writer, sj_payload_store *store, size_t destinations,
                            sj_arena *arena, sj_arena *temporary);

/* Copies the payload of rows[i], of at most a batch, to destinations[i], and gives its slot. False
 * if the job has failed. The thread must end with the primitives' `fence`. */
bool sj_payload_write(sj_payload_writer *writer, const uint32_t *rows, size_t n,
                      const uint32_t *destinations, uint32_t *slots);

bool sj_payload_store_seal(sj_payload_store *store, sj_arena *arena);
