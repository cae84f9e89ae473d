/* Encoding another input with a codec that is already planned: a batch that probes a finished
 * table, or a list of popular keys. Its columns are cast where their types differ from the planned
 * ones. */
#include "arrow/cast.h"
#include "keys/codec.h"

typedef struct {
    sj_codec *codec; /* the copy */
    sj_side side;
    const sj_input *input;
    sj_column *columns; /* NULL, or the input's with some replaced by their casts */
    bool *misfits;
    sj_arena *arena;
} substitution;

/* Made for the first column that is cast, so that an input which needs none is used as it is. */
static bool copy_input(substitution *self) {
    if (self->columns)
        return true;
    sj_source *source = &self->codec->sources[self->side];
    const size_t bytes = self->input->chunks * self->input->keys * sizeof(sj_column);
    sj_input *copy = sj_arena_allocate(self->arena, sizeof *copy);
    self->columns = sj_arena_allocate(self->arena, bytes);
    self->codec->misfits = self->misfits = sj_arena_zeroed(self->arena, source->rows);
    if (!copy || !self->columns || !self->misfits)
        return false;
    *copy = *self->input;
    copy->columns = memcpy(self->columns, self->input->columns, bytes);
    source->input = copy;
    return true;
}

/* types[] are the column's own and the planned one, reconciled. */
static bool cast_column(substitution *self, size_t key, const sj_type types[2]) {
    const sj_source *source = &self->codec->sources[self->side];
    sj_field *field = &self->codec->fields[key];
    sj_column flat;
    sj_slice slice;
    if (!copy_input(self) ||
        !sj_cast(source, field->column, types, &flat, self->misfits, &slice, self->arena) ||
        !sj_codec_accept(self->codec, &slice, self->side, key))
        return false;
    for (size_t chunk = 0; chunk < self->input->chunks; chunk++) {
        flat.offset = source->starts[chunk];
        flat.length = source->starts[chunk + 1] - flat.offset;
        self->columns[chunk * self->input->keys + field->column] = flat;
    }
    sj_type *type = &field->types[self->side];
    type->levels = 0;
    if (type->values.layout == SJ_LAYOUT_FLOAT)
        type->values.width = sizeof(double);
    return true;
}

/* The column keeps its own storage, and takes from the planned type how its values are understood.
 */
static void read_as_planned(sj_type *planned, const sj_type *given) {
    const sj_type was = *planned;
    *planned = *given;
    if (given->meaning == SJ_MEANS_NOTHING)
        return;
    planned->meaning = was.meaning;
    planned->factor = was.factor;
    planned->has_stand_ins = was.has_stand_ins;
    if (was.meaning == SJ_MEANS_NUMBER && was.values.layout == SJ_LAYOUT_FIXED)
        planned->values.layout = SJ_LAYOUT_FIXED; /* numbers beyond 128 bits are read as bytes */
}

bool sj_codec_substitute(sj_codec *copy, const sj_codec *codec, sj_side side, const sj_input *input,
                         const char *const roles[2], sj_arena *arena) {
    *copy = *codec;
    copy->outcome = arena->budget->outcome;
    copy->fields = sj_arena_allocate(arena, codec->count * sizeof *copy->fields);
    if (!copy->fields || !sj_source_init(&copy->sources[side], input, arena))
        return false;
    substitution self = {copy, side, input, .arena = arena};
    for (size_t key = 0; key < codec->count; key++) {
        sj_field *field = &copy->fields[key];
        *field = codec->fields[key];
        field->dictionary_words[side] = NULL;
        sj_type given, planned;
        sj_type_of(&input->columns[field->column], &given);
        sj_type_of(sj_source_column(&codec->sources[side], 0, field->column), &planned);
        sj_type reconciled[2] = {given, planned};
        if (!sj_types_reconcile(reconciled))
            return sj_fail(
                copy->outcome, SJ_BAD_TYPE,
                "%s key %zu is %s, but its %s values are %s, which cannot be compared exactly; "
                "cast one of them",
                roles[0], key + 1, planned.name, roles[1], given.name);
        if (!sj_needs_cast(&given, &planned))
            read_as_planned(&field->types[side], &given);
        else if (!cast_column(&self, key, reconciled))
            return false;
    }
    if (self.misfits && !memchr(self.misfits, true, copy->sources[side].rows))
        copy->misfits = NULL; /* so that the scan need not test each row */
    return true;
}
