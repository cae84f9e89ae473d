#include "exec/placement.h"

void sj_placement_remember(sj_placement *placement, const sj_codec *keys, uint32_t homes,
                           const sj_schedule *schedule, unsigned dop) {
    placement->key_count = keys->count;
    for (size_t key = 0; key < keys->count; key++) {
        placement->fields[key].form = keys->fields[key].form;
        placement->fields[key].bits = keys->fields[key].bits;
        placement->fields[key].null_is_value = keys->fields[key].null_is_value;
    }
    placement->homes = homes;
    placement->schedule = (sj_schedule){0};
    if (schedule && !sj_schedule_copy(&placement->schedule, schedule, dop, placement->arena))
        placement->key_count = 0;
}

/* A chain measures no key, so its codes follow from the types alone. */
bool sj_placement_holds(const sj_placement *placement, const sj_codec *keys,
                        const sj_int128 *factors) {
    bool same = true;
    for (size_t key = 0; key < keys->count; key++) {
        const sj_field *field = &keys->fields[key];
        same = same && field->form == placement->fields[key].form &&
               field->bits == placement->fields[key].bits &&
               field->null_is_value == placement->fields[key].null_is_value &&
               field->types[SJ_LEFT].factor == factors[key];
    }
    return same;
}
