/* The calls that do the work, with the GIL released. Their arguments keep the inputs alive. */
#include "native.h"

int to_call(PyObject *tuple, void *address) {
    native_call *self = address;
    *self = (native_call){.options = {.on_tick = check_signals, .state = (void *)&self->python}};
    sj_options *options = &self->options;
    const char *algorithm = NULL, *isa = NULL, *build = NULL;
    size_t indices[3];
    if (!PyArg_ParseTuple(tuple, "ssssIIdnnd", &options->strategy, &algorithm, &isa, &build,
                          &options->dop, &options->threads, &options->popular_share,
                          &options->memory_limit, &options->placed_by, &options->link_rate) ||
        !parse_name(SJ_NAMES_ALGORITHM, algorithm, &indices[0]) ||
        !parse_name(SJ_NAMES_ISA, isa, &indices[1]) ||
        !parse_name(SJ_NAMES_BUILD, build, &indices[2]))
        return 0;
    options->algorithm = (sj_algorithm)indices[0];
    options->isa = (sj_isa)indices[1];
    options->build = (sj_build)indices[2];
    return 1;
}

/* (kind, nulls_equal, popular left, popular right) */
int to_step(PyObject *tuple, void *address) {
    sj_step *step = address;
    const char *kind = NULL;
    int nulls_equal = 0;
    size_t index = 0;
    if (!PyArg_ParseTuple(tuple, "spO&O&", &kind, &nulls_equal, to_input, &step->popular[SJ_LEFT],
                          to_input, &step->popular[SJ_RIGHT]) ||
        !parse_name(SJ_NAMES_KIND, kind, &index))
        return 0;
    step->kind = (sj_kind)index;
    step->nulls_equal = nulls_equal;
    return 1;
}

void begin_call(native_call *self, const sj_step *step) {
    if (step) {
        self->options.kind = step->kind;
        self->options.nulls_equal = step->nulls_equal;
        self->options.popular[SJ_LEFT] = step->popular[SJ_LEFT];
        self->options.popular[SJ_RIGHT] = step->popular[SJ_RIGHT];
    }
    self->python = PyEval_SaveThread();
}

static PyObject *end(native_call *self, sj_status status) {
    PyEval_RestoreThread(self->python);
    return result_or_raise(status, self->result, &self->error);
}

PyObject *run(PyObject *module, PyObject *arguments) {
    (void)module;
    const sj_input *left = NULL, *right = NULL;
    sj_step step;
    native_call self;
    int collects = 0;
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&p", to_input, &left, to_input, &right, to_step, &step,
                          to_call, &self, &collects))
        return NULL;
    begin_call(&self, &step);
    return end(&self, (collects ? sj_join : sj_count)(native_context, left, right, &self.options,
                                                      &self.result, &self.error));
}

static bool counts_fit(const Py_buffer *counts, const sj_input *input) {
    return !counts->obj || !input ||
           ((size_t)counts->len == sj_input_rows(input) * sizeof(uint64_t) &&
            (uintptr_t)counts->buf % sizeof(uint64_t) == 0);
}

PyObject *advise(PyObject *module, PyObject *arguments) {
    (void)module;
    const sj_input *left = NULL, *right = NULL;
    sj_step step;
    native_call self;
    Py_buffer counts[2];
    if (!PyArg_ParseTuple(arguments, "O&O&O&O&z*z*", to_input, &left, to_input, &right, to_step,
                          &step, to_call, &self, &counts[0], &counts[1]))
        return NULL;
    PyObject *result = NULL;
    if (counts_fit(&counts[0], left) && counts_fit(&counts[1], right)) {
        begin_call(&self, &step);
        result = end(&self, sj_advise(native_context, left, right,
                                      (const uint64_t *[]){counts[0].buf, counts[1].buf},
                                      &self.options, &self.result, &self.error));
    } else {
        PyErr_SetString(PyExc_ValueError, "counts must be one aligned uint64 for each row");
    }
    PyBuffer_Release(&counts[0]);
    PyBuffer_Release(&counts[1]);
    return result;
}

typedef struct {
    sj_input tables[SJ_MAX_TABLES];
    sj_step steps[SJ_MAX_TABLES];
    sj_key_source left[SJ_MAX_TABLES][SJ_MAX_KEYS];
    size_t right[SJ_MAX_TABLES][SJ_MAX_KEYS];
} chain_plan;

/* (table, step, ((left table, left column, right column), ...)) */
static bool parse_link(PyObject *tuple, chain_plan *plan, size_t index) {
    const sj_input *table = NULL;
    PyObject *keys = NULL;
    sj_step *step = &plan->steps[index];
    if (!PyArg_ParseTuple(tuple, "O&O&O!", to_input, &table, to_step, step, &PyTuple_Type, &keys))
        return false;
    plan->tables[index + 1] = *table;
    step->keys = (size_t)PyTuple_GET_SIZE(keys);
    step->left = plan->left[index];
    step->right = plan->right[index];
    for (size_t key = 0; key < step->keys && key < SJ_MAX_KEYS; key++)
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(keys, key), "nnn", &plan->left[index][key].table,
                              &plan->left[index][key].column, &plan->right[index][key]))
            return false;
    return true;
}

PyObject *run_chain(PyObject *module, PyObject *arguments) {
    (void)module;
    const sj_input *first = NULL;
    PyObject *links = NULL;
    native_call self;
    chain_plan plan;
    if (!PyArg_ParseTuple(arguments, "O&O!O&", to_input, &first, &PyTuple_Type, &links, to_call,
                          &self))
        return NULL;
    plan.tables[0] = *first;
    /* The library refuses too many steps before it reads them. */
    const size_t count = (size_t)PyTuple_GET_SIZE(links);
    for (size_t index = 0; index < count && index + 1 < SJ_MAX_TABLES; index++)
        if (!parse_link(PyTuple_GET_ITEM(links, index), &plan, index))
            return NULL;
    begin_call(&self, NULL);
    return end(&self, sj_chain(native_context, plan.tables, plan.steps, count, &self.options,
                               &self.result, &self.error));
}
