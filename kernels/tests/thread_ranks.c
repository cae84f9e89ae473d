#include "tests/thread_ranks.h"

#include <pthread.h>
#include <stdlib.h>

#include "tests/model.h"

/* So few unread messages for each sender that it often has to wait. */
enum { MOST_UNREAD = 2 };

typedef struct message {
    struct message *next;
    unsigned from;
    size_t size;
    char bytes[];
} message;

typedef struct {
    sj_network network;
    struct world *world;
    pthread_t thread;
    char outgoing[SJ_MESSAGE_BYTES];
    message *inbox, *lent;
    unsigned unread; /* of those that it has sent */
    const void *own; /* these three are the arguments of its gather */
    char *all;
    const size_t *starts;
} rank;

typedef struct world {
    pthread_mutex_t mutex;
    rank ranks[MOST_THREAD_RANKS];
    unsigned gathering; /* ranks that wait for the others to begin the gather */
    void (*task)(void *state, const sj_network *network);
    void *state;
} world;

/* The last rank to begin a gather does it for all. */
static void gather(void *state, const void *own, void *all, const size_t *starts) {
    rank *self = state;
    rank *const ranks = self->world->ranks;
    const unsigned count = self->network.ranks;
    pthread_mutex_lock(&self->world->mutex);
    self->own = own;
    self->all = all;
    self->starts = starts;
    self->world->gathering = (self->world->gathering + 1) % count;
    for (rank *to = ranks; !self->world->gathering && to < ranks + count; to++) {
        for (unsigned from = 0; from < count; from++) {
            if (to->starts[from + 1] != starts[from + 1])
                abort(); /* the ranks are out of step */
            if (starts[from + 1] > starts[from])
                memcpy(to->all + starts[from], ranks[from].own, starts[from + 1] - starts[from]);
        }
        to->all = NULL;
    }
    pthread_mutex_unlock(&self->world->mutex);
}

static bool gathered(void *state) {
    rank *self = state;
    pthread_mutex_lock(&self->world->mutex);
    const bool done = !self->all;
    pthread_mutex_unlock(&self->world->mutex);
    return done;
}

static void *claim(void *state) {
    rank *self = state;
    pthread_mutex_lock(&self->world->mutex);
    const bool has_room = self->unread < MOST_UNREAD;
    pthread_mutex_unlock(&self->world->mutex);
    return has_room ? self->outgoing : NULL;
}

static void send_claimed(void *state, unsigned to, size_t size) {
    rank *self = state;
    message *sent = test_allocate(sizeof *sent + size);
    *sent = (message){NULL, self->network.rank, size};
    memcpy(sent->bytes, self->outgoing, size);
    pthread_mutex_lock(&self->world->mutex);
    message **end = &self->world->ranks[to].inbox;
    while (*end)
        end = &(*end)->next;
    *end = sent;
    self->unread++;
    pthread_mutex_unlock(&self->world->mutex);
}

static const void *receive(void *state, unsigned *from, size_t *size) {
    rank *self = state;
    free(self->lent);
    pthread_mutex_lock(&self->world->mutex);
    if ((self->lent = self->inbox)) {
        self->inbox = self->lent->next;
        *from = self->lent->from;
        *size = self->lent->size;
        self->world->ranks[*from].unread--;
    }
    pthread_mutex_unlock(&self->world->mutex);
    return self->lent ? self->lent->bytes : NULL;
}

static void *run_rank(void *state) {
    rank *self = state;
    self->world->task(self->world->state, &self->network);
    free(self->lent);
    return NULL;
}

void run_on_thread_ranks(unsigned ranks, void (*task)(void *state, const sj_network *network),
                         void *state) {
    world *self = test_allocate(sizeof *self);
    pthread_mutex_init(&self->mutex, NULL);
    self->task = task;
    self->state = state;
    for (unsigned r = 0; r < ranks; r++) {
        rank *each = &self->ranks[r];
        each->network =
            (sj_network){r, ranks, each, gather, gathered, claim, send_claimed, receive};
        each->world = self;
        if (pthread_create(&each->thread, NULL, run_rank, each) != 0)
            abort();
    }
    for (unsigned r = 0; r < ranks; r++)
        pthread_join(self->ranks[r].thread, NULL);
    for (unsigned r = 0; r < ranks; r++)
        if (self->ranks[r].inbox)
            abort();
    free(self);
}
