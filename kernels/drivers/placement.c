#include "drivers/placement.h"

sj_placement sj_placement_of(const sj_codec *codec, uint32_t virtual_partitions,
                             const sj_schedule *schedule, unsigned dop, sj_arena *arena) {
    sj_placement placement = {.key_count = codec->count, .virtual_partitions = virtual_partitions};
    for (size_t key = 0; key < codec->count; key++) {
        placement.fields[key].form = codec->fields[key].form;
        placement.fields[key].bits = codec->fields[key].bits;
        placement.fields[key].null_is_value = codec->fields[key].null_is_value;
    }
    if (schedule->starts)
        sj_schedule_copy(&placement.schedule, schedule, dop, arena);
    return placement;
}

/* A chain measures no keys, so its codes follow from the types alone. */
bool sj_placement_holds(const sj_left_placement *left, const sj_codec *codec) {
    for (size_t key = 0; key < codec->count; key++) {
        const sj_field *field = &codec->fields[key];
        if (field->form != left->placement.fields[key].form ||
            field->bits != left->placement.fields[key].bits ||
            field->null_is_value != left->placement.fields[key].null_is_value ||
            field->types[SJ_LEFT].factor != left->factors[key])
            return false;
    }
    return true;
}
