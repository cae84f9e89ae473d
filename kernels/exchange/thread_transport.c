#include "exchange/thread_transport.h"

#include "payload/store.h"

typedef struct {
    sj_transport transport; /* first: the functions cast back */
    sj_team *team;
    size_t destinations;

    sj_partitioner *partitioners[2]; /* by side, then by sending thread */
    sj_marks reported[2][2];         /* by side, then by whether the replica matched */
    sj_payload_store stores[2];
    sj_payload_writer *writers[2]; /* like the partitioners; NULL without payloads */
} thread_transport;

static bool open_side(sj_transport *transport, sj_thread *thread, sj_side side) {
    thread_transport *self = (thread_transport *)transport;
    return sj_team_open_partitioner(self->team, thread, &self->partitioners[side][thread->index],
                                    self->team->codec, side, self->destinations) &&
           (!self->writers[side] ||
            sj_payload_writer_init(&self->writers[side][thread->index], &self->stores[side],
                                   self->destinations, &thread->arena, &thread->scratch));
}

static void send_rows(sj_transport *transport, const sj_thread *thread, sj_side side,
                      sj_batch batch, const uint32_t *destinations, bool travels) {
    const thread_transport *self = (thread_transport *)transport;
    uint32_t slots[SJ_BATCH];
    if (self->writers[side] && travels) {
        if (!sj_payload_write(&self->writers[side][thread->index], batch.rows, batch.count,
                              destinations, slots))
            return;
        batch.rows = slots;
    }
    sj_partitioner_add(&self->partitioners[side][thread->index], batch, destinations);
}

static void keep_rows(sj_transport *transport, sj_thread *thread, sj_side side,
                      const uint32_t *rows, size_t n) {
    (void)transport;
    sj_output_add_alone(&thread->output, side, rows, n);
}

static void close_side(sj_transport *transport, const sj_thread *thread, sj_side side) {
    sj_partitioner_finish(&((thread_transport *)transport)->partitioners[side][thread->index]);
}

const sj_payload *sj_transport_deliver(sj_transport *transport, sj_side side) {
    thread_transport *self = (thread_transport *)transport;
    sj_payload_store *store = &self->stores[side];
    return self->writers[side] && sj_payload_store_seal(store, &self->team->arena) ? &store->payload
                                                                                   : NULL;
}

sj_partition sj_transport_receive(const sj_transport *transport, sj_side side, size_t destination) {
    const thread_transport *self = (const thread_transport *)transport;
    return sj_team_partition(self->team, self->partitioners[side], destination);
}

void sj_transport_open_marks(sj_transport *transport, sj_side side) {
    thread_transport *self = (thread_transport *)transport;
    const size_t rows = self->team->codec->sources[side].rows;
    for (sj_marks *marks = self->reported[side]; marks < self->reported[side] + 2; marks++)
        if (sj_marks_init(marks, rows, SJ_ANY_THREADS, &self->team->arena))
            sj_marks_clear(marks, 0, rows);
}

void sj_transport_report(sj_transport *transport, sj_side side, const uint32_t *rows, size_t n,
                         bool matched) {
    sj_marks_set(&((thread_transport *)transport)->reported[side][matched], 0, rows, n);
}

void sj_transport_merged_marks(const sj_transport *transport, sj_side side, bool matched,
                               size_t first, size_t n, sj_mask *mask) {
    const sj_marks *reported = ((const thread_transport *)transport)->reported[side];
    sj_marks_read(&reported[true], first, n, mask);
    if (matched)
        return;
    sj_mask missed_somewhere;
    sj_marks_read(&reported[false], first, n, &missed_somewhere);
    sj_mask_invert(mask);
    sj_mask_and(mask, &missed_somewhere);
}

static const sj_transport FUNCTIONS = {open_side, send_rows, keep_rows, close_side};

static void open_store(thread_transport *self, sj_side side) {
    sj_team *team = self->team;
    const sj_payload *from = team->sink.payloads[side];
    const size_t rows = team->codec->sources[side].rows, threads = team->job.threads;
    sj_payload_store_init(&self->stores[side], from, rows / threads / self->destinations,
                          sj_tune_streaming(team->caches, rows * sj_payload_bytes(from)));
    self->writers[side] = sj_arena_allocate(&team->arena, threads * sizeof(sj_payload_writer));
}

sj_transport *sj_thread_transport(sj_team *team, size_t destinations) {
    thread_transport *self = sj_arena_allocate(&team->arena, sizeof *self);
    if (!self)
        return NULL;
    *self = (thread_transport){
        FUNCTIONS, team, destinations, {sj_team_partitioners(team), sj_team_partitioners(team)}};
    for (sj_side side = SJ_LEFT; side <= SJ_RIGHT; side++)
        if (team->sink.payloads[side])
            open_store(self, side);
    return &self->transport;
}
