#include "exec/context.h"

#include "base/pages.h"
#include "base/quota.h"

sj_status sj_context_create(const sj_context_options *options, sj_context **context,
                            sj_error *error) {
    sj_context_options chosen = options ? *options : (sj_context_options){0};
    *context = NULL;
    if (!chosen.allocator.allocate != !chosen.allocator.release)
        return sj_refuse(error, SJ_INVALID, "an allocator needs both allocate and release");
    sj_memory *memory =
        sj_memory_create(chosen.allocator.allocate ? &chosen.allocator : &sj_page_allocator,
                         chosen.retain_limit ? chosen.retain_limit : sj_total_memory() / 4);
    sj_context *self = memory ? sj_memory_allocate(memory, sizeof *self) : NULL;
    if (!self) {
        if (memory)
            sj_memory_drop(memory);
        return sj_refuse(error, SJ_NO_MEMORY, "out of memory creating a context");
    }
    self->memory = memory;
    self->hash_mask = UINT64_MAX;
    sj_lock_init(&self->lock);
    sj_pool_init(&self->pool, &self->topology, memory, !chosen.unpinned);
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
    sj_memory_trim(memory, true);
    sj_memory_free(memory, context, sizeof *context);
    sj_memory_drop(memory);
}

const sj_machine *sj_context_machine(const sj_context *context) {
    return &context->topology.machine;
}

size_t sj_context_trim(sj_context *context) {
    return sj_memory_trim(context->memory, false);
}

sj_status sj_context_enter(sj_context *context, sj_result **result, sj_error *error) {
    if (result)
        *result = NULL;
    if (!context || !result)
        return sj_refuse(error, SJ_INVALID, "a join needs a context and a place for its result");
    const sj_locked locked = sj_pool_has_calling_thread(&context->pool)
                                 ? SJ_ALREADY_HELD
                                 : sj_lock_acquire(&context->lock);
    if (locked == SJ_ALREADY_HELD)
        return sj_refuse(error, SJ_INVALID, "a callback cannot start a join on the same context");
    /* A process is often confined to its CPUs after it has made a context, or after a fork. */
    if (locked == SJ_LOCKED_AFTER_FORK || sj_topology_is_stale(&context->topology)) {
        sj_pool_stop(&context->pool);
        sj_pool_init(&context->pool, &context->topology, context->memory, context->pool.pinned);
        sj_topology renewed;
        if (sj_topology_load(&renewed, NULL) == SJ_OK) {
            sj_topology_release(&context->topology);
            context->topology = renewed;
        }
    }
    return SJ_OK;
}

void sj_context_leave(sj_context *context) {
    sj_lock_release(&context->lock);
}
