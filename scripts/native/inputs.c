/* Handles on key columns. */
#include "native.h"

#include <errno.h>
#include <time.h>

#define INPUT_CAPSULE "skewjoin.input"

int to_input(PyObject *handle, void *input) {
    *(const sj_input **)input =
        handle == Py_None ? NULL : PyCapsule_GetPointer(handle, INPUT_CAPSULE);
    return !PyErr_Occurred();
}

static void release_input(PyObject *capsule) {
    sj_input_release(PyCapsule_GetPointer(capsule, INPUT_CAPSULE));
}

/* A stream that looks for signals between the batches of another. */
typedef struct {
    struct ArrowArrayStream *source;
    PyThreadState *python;
    long checked; /* when, in fiftieths of a second */
    bool interrupted;
} watched;

static long fiftieths(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 50 + now.tv_nsec / 20000000;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    struct ArrowArrayStream *source = ((watched *)stream->private_data)->source;
    return source->get_schema(source, out);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    watched *self = stream->private_data;
    const long now = fiftieths();
    if (now != self->checked && !check_signals((void *)&self->python))
        return EINTR;
    self->checked = now;
    return self->source->get_next(self->source, out);
}

/* A generator that is interrupted behind the C interface leaves only its traceback's text. */
static const char *get_last_error(struct ArrowArrayStream *stream) {
    watched *self = stream->private_data;
    const char *message = self->source->get_last_error(self->source);
    self->interrupted = message && strstr(message, "\nKeyboardInterrupt");
    return message;
}

static sj_status read_all(struct ArrowArrayStream *stream, sj_input **input, sj_error *error) {
    sj_status status = sj_import_open(stream, input, error);
    if (status == SJ_OK)
        status = sj_import_read(*input, stream, NULL, (size_t)sj_import_schema(*input)->n_children,
                                error);
    if (status != SJ_OK)
        sj_input_release(*input);
    return status;
}

/* Reads the named columns or, for None, all of them. */
PyObject *read_input(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule = NULL, *name_tuple = NULL;
    const char *names[SJ_MAX_KEYS];
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &name_tuple))
        return NULL;
    /* The library refuses too many keys before it reads their names. */
    const size_t keys = PyTuple_Check(name_tuple) ? (size_t)PyTuple_GET_SIZE(name_tuple) : 0;
    for (size_t key = 0; key < keys && key < SJ_MAX_KEYS; key++)
        if (!PyArg_Parse(PyTuple_GET_ITEM(name_tuple, key), "s", &names[key]))
            return NULL;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_CAPSULE);
    if (!stream)
        return NULL;

    sj_input *input = NULL;
    sj_error error;
    watched watch = {stream, PyEval_SaveThread(), fiftieths()};
    struct ArrowArrayStream watching = {get_schema, get_next, get_last_error, stream->release,
                                        &watch};
    const sj_status status = name_tuple == Py_None
                                 ? read_all(&watching, &input, &error)
                                 : sj_input_from_stream(&watching, names, keys, &input, &error);
    PyEval_RestoreThread(watch.python);
    if (status != SJ_OK)
        return raise_status(watch.interrupted ? SJ_CANCELLED : status, &error);
    PyObject *handle = PyCapsule_New(input, INPUT_CAPSULE, release_input);
    if (!handle)
        sj_input_release(input);
    return handle;
}

PyObject *input_rows(PyObject *module, PyObject *handle) {
    (void)module;
    const sj_input *input = NULL;
    return to_input(handle, (void *)&input) ? PyLong_FromSize_t(input ? sj_input_rows(input) : 0)
                                            : NULL;
}
