/* The steps of join_tables that all ranks take together. Each takes a network from skewjoin._mpi.
 *
 * A network's capsule is given a context once the call is settled: once all the ranks know that it
 * has failed, or that it has succeeded. Until then, a rank that fails must tell the others. */
#include "native.h"

#include "api/context.h"
#include "runtime/ranks.h"

static bool settle(PyObject *capsule) {
    return PyCapsule_SetContext(capsule, capsule) == 0;
}

static PyObject *list_shares(sj_shares shares, unsigned ranks) {
    PyObject *list = PyList_New(ranks);
    for (unsigned rank = 0; rank < ranks && !PyErr_Occurred(); rank++)
        PyList_SET_ITEM(
            list, rank,
            PyBytes_FromStringAndSize(shares.bytes + shares.starts[rank],
                                      (Py_ssize_t)(shares.starts[rank + 1] - shares.starts[rank])));
    if (PyErr_Occurred())
        Py_CLEAR(list);
    return list;
}

/* (network, bytes): every rank's bytes. With None for them, it settles the call as a success. */
PyObject *share(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule = NULL;
    const char *own = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "Oz#", &capsule, &own, &size))
        return NULL;
    PyThreadState *python = NULL;
    sj_job job = {.on_tick = check_signals, .state = (void *)&python};
    sj_ranks ranks = {PyCapsule_GetPointer(capsule, NETWORK_CAPSULE), &job};
    if (!ranks.network)
        return NULL;
    sj_budget budget = {native_context->memory, &job.outcome};
    sj_arena arena;
    sj_arena_init(&arena, &budget, -1, 0);
    python = PyEval_SaveThread();
    const sj_shares shares =
        own ? sj_ranks_share(&ranks, own, (size_t)size, &arena) : (sj_shares){0};
    const bool fine = own ? !sj_failed(&job.outcome) : sj_ranks_conclude(&ranks);
    PyEval_RestoreThread(python);
    if (ranks.failed || !own)
        settle(capsule);
    PyObject *list = fine ? list_shares(shares, own ? ranks.network->ranks : 0)
                          : raise_status(job.outcome.status, &job.outcome.error);
    sj_arena_release(&arena);
    return list;
}

/* (network, exception, message): fails the call on the other ranks, unless it is settled. */
PyObject *decline(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule = NULL, *exception = NULL;
    const char *message = NULL;
    Py_ssize_t size = 0;
    if (!PyArg_ParseTuple(arguments, "OOy#", &capsule, &exception, &message, &size))
        return NULL;
    const sj_network *network = PyCapsule_GetPointer(capsule, NETWORK_CAPSULE);
    if (network && !PyCapsule_GetContext(capsule) && settle(capsule)) {
        sj_error cause;
        const sj_status status = sj_refuse(&cause, status_of(exception), "%s", message);
        PyThreadState *python = PyEval_SaveThread();
        sj_ranks_decline(network, status, &cause, NULL);
        PyEval_RestoreThread(python);
    }
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

/* (network, left stream, right stream, left keys, right keys, columns, step, settings) */
PyObject *join_over(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule = NULL, *capsules[2], *tuples[3];
    sj_step step;
    native_call call;
    if (!PyArg_ParseTuple(arguments, "OOOO!O!O!O&O&", &capsule, &capsules[SJ_LEFT],
                          &capsules[SJ_RIGHT], &PyTuple_Type, &tuples[0], &PyTuple_Type, &tuples[1],
                          &PyTuple_Type, &tuples[2], to_step, &step, to_call, &call))
        return NULL;
    const sj_network *network = PyCapsule_GetPointer(capsule, NETWORK_CAPSULE);
    struct ArrowArrayStream *left = PyCapsule_GetPointer(capsules[SJ_LEFT], STREAM_CAPSULE);
    struct ArrowArrayStream *right = PyCapsule_GetPointer(capsules[SJ_RIGHT], STREAM_CAPSULE);
    struct ArrowArrayStream *joined = NULL;
    const sj_table_options tables = {texts_of(tuples[0]), texts_of(tuples[1]),
                                     (size_t)PyTuple_GET_SIZE(tuples[0]), texts_of(tuples[2]),
                                     (size_t)PyTuple_GET_SIZE(tuples[2])};
    PyObject *stream = PyErr_Occurred() ? NULL : new_stream(&joined);
    if (stream) {
        begin_call(&call, &step);
        const sj_status status = sj_join_tables_over(native_context, network, left, right, &tables,
                                                     &call.options, joined, &call.error);
        PyEval_RestoreThread(call.python);
        if (status != SJ_OK && settle(capsule)) {
            Py_CLEAR(stream);
            raise_status(status, &call.error);
        }
    }
    PyMem_Free((void *)tables.left_on);
    PyMem_Free((void *)tables.right_on);
    PyMem_Free((void *)tables.columns);
    return stream;
}
