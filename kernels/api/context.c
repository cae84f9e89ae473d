#include "api/context.h"

#include "base/clock.h"
#include "base/pages.h"

sj_status sj_context_create(const sj_context_options *options, sj_context **context,
                            sj_error *error) {
    sj_context_options chosen = options ? *options : (sj_context_options){0};
    *context = NULL;
    if (!chosen.allocator.allocate != !chosen.allocator.release)
        return sj_refuse(error, SJ_INVALID, "an allocator needs both allocate and release");
    if (chosen.pinned && chosen.unpinned)
        return sj_refuse(error, SJ_INVALID, "a context cannot be both pinned and unpinned");
    sj_memory *memory = sj_memory_create(
        chosen.allocator.allocate ? &chosen.allocator : &sj_page_allocator, chosen.retain_limit);
    sj_context *self = memory ? sj_memory_allocate(memory, sizeof *self) : NULL;
    if (!self) {
        if (memory)
            sj_memory_drop(memory);
        return sj_refuse(error, SJ_NO_MEMORY, "out of memory creating a context");
    }
    self->memory = memory;
    self->hash_mask = UINT64_MAX;
    sj_lock_init(&self->lock);
    const sj_pinning unless_pinned = chosen.unpinned ? SJ_PIN_NEVER : SJ_PIN_IF_ALL_CORES;
    sj_pool_init(&self->pool, &self->topology, memory,
                 chosen.pinned ? SJ_PIN_ALWAYS : unless_pinned);
    const sj_status status = sj_topology_load(&self->topology, error);
    if (status != SJ_OK) {
        sj_context_destroy(self);
        return status;
    }
    self->caches.l2 = chosen.l2_bytes ? chosen.l2_bytes : self->topology.machine.l2_bytes;
    self->caches.l3 = chosen.l3_bytes ? chosen.l3_bytes : self->topology.machine.l3_bytes;
    *context = self;
    return SJ_OK;
}

void sj_context_destroy(sj_context *context) {
    if (!context)
        return;
    sj_memory *memory = context->memory;
    sj_pool_stop(&context->pool);
    sj_topology_release(&context->topology);
    sj_memory_set_retain_limit(memory, 1); /* results may outlive the context; keep none */
    sj_memory_free(memory, context, sizeof *context);
    sj_memory_drop(memory);
}

const sj_machine *sj_context_machine(const sj_context *context) {
    return &context->topology.machine;
}

size_t sj_context_trim(sj_context *context) {
    return sj_memory_trim(context->memory);
}

void sj_context_set_retain_limit(sj_context *context, size_t bytes) {
    sj_memory_set_retain_limit(context->memory, bytes);
}

void sj_context_set_lending(sj_context *context, bool lends) {
    sj_memory_set_lending(context->memory, lends);
}

static sj_locked wait_for_turn(sj_context *context, const sj_options *options) {
    if (sj_pool_has_calling_thread(&context->pool))
        return SJ_ALREADY_HELD;
    const bool ticks = options && options->on_tick;
    sj_locked locked;
    do
        locked = sj_lock_acquire(&context->lock, ticks ? SJ_TICK_SECONDS : 0);
    while (ticks && locked == SJ_STILL_BUSY && options->on_tick(options->state));
    return locked;
}

sj_status sj_context_enter(sj_context *context, const sj_options *options, void *output,
                           sj_error *error) {
    if (output)
        memset(output, 0, sizeof(void *));
    if (!context || !output)
        return sj_refuse(error, SJ_INVALID, "a join needs a context and a place for its result");
    const sj_locked locked = wait_for_turn(context, options);
    if (locked == SJ_ALREADY_HELD)
        return sj_refuse(error, SJ_INVALID, "a callback cannot start a join on the same context");
    if (locked == SJ_STILL_BUSY)
        return sj_refuse(error, SJ_CANCELLED, "cancelled by on_tick");
    /* The pool works on the caller's stack, which pthread_cancel would unwind beneath it. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &context->cancel_state);
    /* A process is often confined to its CPUs after it has made a context, or after a fork. */
    if (locked != SJ_LOCKED || sj_topology_is_stale(&context->topology)) {
        sj_pool_stop(&context->pool);
        sj_pool_init(&context->pool, &context->topology, context->memory, context->pool.pinning);
        sj_topology renewed;
        if (sj_topology_load(&renewed, NULL) == SJ_OK) {
            sj_topology_release(&context->topology);
            context->topology = renewed;
        }
    }
    return SJ_OK;
}

sj_status sj_context_leave(sj_context *context, sj_status status) {
    /* After running out of memory, the caller is likely to try something else, with memory of its
     * own. */
    if (status == SJ_NO_MEMORY)
        sj_memory_trim(context->memory);
    else
        sj_memory_lend_idle(context->memory);
    const int cancel_state = context->cancel_state;
    sj_lock_release(&context->lock);
    pthread_setcancelstate(cancel_state, NULL);
    return status;
}
