/* Makes libcxclient's calls without the GIL, and lets Python's signal handlers end their waits. */
#include "client/python/native/native.h"

#include "proto/limits.h"

static const char link_name[] = "cxclient link";

struct link {
    cx_connection *connection;
    PyThreadState *caller; /* while a call is in progress */
};

/* The parameters and results of every call, each of which uses some. */
struct call {
    struct link *link;
    const char *words[3];
    cx_field *fields;
    unsigned flags;
    int rank;
    int64_t shape[MAX_RANK + 1];
    const DLTensor *tensor;

    cx_array fetched;
    DLManagedTensor *exported;
    int device_type, device_id;
};

static bool run_signal_handlers(void *context) {
    struct link *link = context;
    PyEval_RestoreThread(link->caller);
    bool raised = PyErr_CheckSignals() != 0;
    PyEval_SaveThread();
    return !raised;
}

/* Only a fork leaves a call in progress, and its connection is then in no state to be released. */
static void release_link(PyObject *capsule) {
    struct link *link = PyCapsule_GetPointer(capsule, link_name);
    if (!link->caller)
        cx_discard(link->connection);
    PyMem_Free(link);
}

static int take_link(PyObject *capsule, struct call *call) {
    call->link = PyCapsule_GetPointer(capsule, link_name);
    return call->link != NULL;
}

static int take_tensor(PyObject *capsule, struct call *call) {
    call->tensor = tensor_in(capsule);
    return call->tensor != NULL;
}

/* One axis too many is enough for the library to refuse. */
static int take_shape(PyObject *shape, struct call *call) {
    for (; call->rank < PyTuple_Size(shape) && call->rank <= MAX_RANK; call->rank++) {
        call->shape[call->rank] = PyLong_AsLongLong(PyTuple_GetItem(shape, call->rank));
        if (PyErr_Occurred())
            break;
    }
    return !PyErr_Occurred();
}

typedef cx_status call_function(cx_connection *cx, struct call *call);

static bool perform(call_function *function, struct call *call, PyObject *fields) {
    struct link *link = call->link;
    if (link->caller) {
        PyErr_SetString(PyExc_RuntimeError, "a signal handler used a client that is in a call");
        return false;
    }
    if (fields && !(call->fields = fields_from(fields)))
        return false;
    link->caller = PyThreadState_Get();
    PyEval_SaveThread();
    cx_status status = function(link->connection, call);
    PyEval_RestoreThread(link->caller);
    link->caller = NULL;
    PyMem_Free(call->fields);
    /* With no exception, CX_CANCELLED is cx_batch_end's word on a wait that has raised already. */
    if (status != CX_OK && status != CX_CANCELLED && !PyErr_Occurred())
        raise_error(status, cx_error(link->connection));
    return !PyErr_Occurred();
}

static cx_status flush_batch(cx_connection *cx) {
    cx_status status = cx_batch_end(cx);
    cx_batch_begin(cx);
    return status;
}

/* The fields' values are the names. One too many is enough for the daemon to refuse. */
static cx_status checkpoint_set(cx_connection *cx, const cx_field *fields) {
    const char *names[MAX_ARGUMENTS + 1];
    size_t count = 0;
    for (; fields[count].name && count <= MAX_ARGUMENTS; count++)
        names[count] = fields[count].value.text;
    return cx_checkpoint_set(cx, names, count, 0);
}

/* The calls that take only words, fields and flags. */
#define WORD(index) call->words[index]
#define REQUESTS(X)                                                                  \
    X(scatter, cx_scatter(cx, WORD(0), WORD(1), WORD(2), call->fields, call->flags)) \
    X(eval, cx_eval(cx, WORD(0), call->fields, call->flags))                         \
    X(describe, cx_describe(cx, WORD(0)))                                            \
    X(sync, cx_sync(cx))                                                             \
    X(batch_begin, cx_batch_begin(cx))                                               \
    X(batch_end, cx_batch_end(cx))                                                   \
    X(batch_flush, flush_batch(cx))                                                  \
    X(convert, cx_convert(cx, WORD(0), call->fields, call->flags))                   \
    X(free, cx_free(cx, WORD(0), call->flags))                                       \
    X(share, cx_share(cx, WORD(0), WORD(1), call->fields, call->flags))              \
    X(checkpoint, cx_checkpoint(cx, WORD(0), call->flags))                           \
    X(checkpoint_set, checkpoint_set(cx, call->fields))                              \
    X(jobs, cx_jobs(cx))                                                             \
    X(cancel, cx_cancel(cx, call->fields->value.integer, call->flags))               \
    X(cancel_own, cx_cancel_own(cx, 0, NULL))                                        \
    X(accept, cx_accept(cx, WORD(0), call->flags))                                   \
    X(list, cx_list(cx, call->flags))                                                \
    X(status, cx_counters(cx))                                                       \
    X(hello, cx_hello(cx))                                                           \
    X(functions, cx_functions(cx))                                                   \
    X(reconnect, cx_reconnect(cx))

#define DEFINE_CALL(name, expression)                                    \
    static cx_status call_##name(cx_connection *cx, struct call *call) { \
        (void)call;                                                      \
        return expression;                                               \
    }

REQUESTS(DEFINE_CALL)
DEFINE_CALL(alloc, cx_alloc(cx, WORD(0), call->rank, call->shape, call->fields, call->flags))
DEFINE_CALL(put, cx_put_tensor(cx, WORD(0), call->tensor, call->fields, call->flags))
DEFINE_CALL(export, cx_export(cx, WORD(0), call->flags, &call->exported))
DEFINE_CALL(locate, cx_locate(cx, WORD(0), &call->device_type, &call->device_id))

/* A result that does not fit is no failure here: the caller makes room and asks again. */
static cx_status call_fetch(cx_connection *cx, struct call *call) {
    cx_status status = cx_fetch_into(cx, WORD(0), call->fields, call->flags, call->tensor->data,
                                     (size_t)call->tensor->shape[0], &call->fetched);
    return status == CX_LIMIT && call->fetched.dtype && !call->fetched.data ? CX_OK : status;
}

static call_function *find_request(const char *method) {
#define X(name, expression)         \
    if (strcmp(method, #name) == 0) \
        return call_##name;
    REQUESTS(X)
#undef X
    PyErr_Format(PyExc_ValueError, "there is no request %s", method);
    return NULL;
}

/* _native.pyi describes these functions. */

static PyObject *native_connect(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *socket = NULL;
    if (!PyArg_ParseTuple(arguments, "|y", &socket))
        return NULL;
    struct link *link = PyMem_Calloc(1, sizeof *link);
    if (!link)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(link, link_name, release_link);
    if (!capsule) {
        PyMem_Free(link);
        return NULL;
    }
    PyThreadState *caller = PyEval_SaveThread();
    cx_status status = cx_connect(socket, &link->connection);
    PyEval_RestoreThread(caller);
    if (status == CX_OK) {
        cx_on_wait(link->connection, run_signal_handlers, link);
        return capsule;
    }
    raise_error(status, cx_error(link->connection));
    Py_DECREF(capsule);
    return NULL;
}

static PyObject *native_request(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct call call = {0};
    const char *method;
    PyObject *fields;
    if (!PyArg_ParseTuple(arguments, "O&sO!I|sss", take_link, &call, &method, &PyDict_Type, &fields,
                          &call.flags, &call.words[0], &call.words[1], &call.words[2]))
        return NULL;
    call_function *function = find_request(method);
    return function && perform(function, &call, fields) ? reply_of(call.link->connection) : NULL;
}

static PyObject *native_alloc(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct call call = {0};
    PyObject *fields;
    if (!PyArg_ParseTuple(arguments, "O&sO&O!I", take_link, &call, &call.words[0], take_shape,
                          &call, &PyDict_Type, &fields, &call.flags))
        return NULL;
    return perform(call_alloc, &call, fields) ? reply_of(call.link->connection) : NULL;
}

static bool perform_with_tensor(call_function *function, struct call *call, PyObject *arguments) {
    PyObject *fields;
    return PyArg_ParseTuple(arguments, "O&sO&O!I", take_link, call, &call->words[0], take_tensor,
                            call, &PyDict_Type, &fields, &call->flags) &&
           perform(function, call, fields);
}

static PyObject *native_put(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct call call = {0};
    return perform_with_tensor(call_put, &call, arguments) ? reply_of(call.link->connection) : NULL;
}

static PyObject *native_fetch(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct call call = {0};
    if (!perform_with_tensor(call_fetch, &call, arguments))
        return NULL;
    const cx_array *result = &call.fetched;
    return Py_BuildValue("sNn", result->dtype, tuple_of(result->rank, result->shape),
                         (Py_ssize_t)result->bytes);
}

/* From pairs of a length and a stride. */
static int take_axes(PyObject *axes, struct view *view) {
    for (; view->rank < PyTuple_Size(axes) && view->rank < MAX_RANK; view->rank++) {
        long long length, stride;
        if (!PyArg_Parse(PyTuple_GetItem(axes, view->rank), "(LL)", &length, &stride))
            break;
        view->shape[view->rank] = length;
        view->strides[view->rank] = stride;
    }
    return !PyErr_Occurred();
}

static PyObject *native_export(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct call call = {0};
    struct view view = {.offset = -1};
    int is_versioned;
    if (!PyArg_ParseTuple(arguments, "O&sIp|LO&", take_link, &call, &call.words[0], &call.flags,
                          &is_versioned, &view.offset, take_axes, &view) ||
        !perform(call_export, &call, NULL))
        return NULL;
    return lend(call.exported, view.offset < 0 ? NULL : &view, is_versioned,
                call.flags & CX_COPY ? DLPACK_FLAG_BITMASK_IS_COPIED : 0);
}

static PyObject *native_locate(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct call call = {0};
    if (!PyArg_ParseTuple(arguments, "O&s", take_link, &call, &call.words[0]) ||
        !perform(call_locate, &call, NULL))
        return NULL;
    return Py_BuildValue("ii", call.device_type, call.device_id);
}

static PyMethodDef functions[] = {
    {"connect", native_connect, METH_VARARGS, NULL},
    {"request", native_request, METH_VARARGS, NULL},
    {"alloc", native_alloc, METH_VARARGS, NULL},
    {"put", native_put, METH_VARARGS, NULL},
    {"fetch", native_fetch, METH_VARARGS, NULL},
    {"export", native_export, METH_VARARGS, NULL},
    {"locate", native_locate, METH_VARARGS, NULL},
    {"is_open", native_is_open, METH_O, NULL},
    {"describe_tensor", native_describe_tensor, METH_O, NULL},
    {"copy_tensors", native_copy_tensors, METH_VARARGS, NULL},
    {0},
};

#define FLAG(name) \
    { #name, CX_##name }

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "cxclient._native",
                                     .m_methods = functions};
    static const struct {
        const char *name;
        long value;
    } flags[] = {FLAG(NO_WAIT),        FLAG(DROP), FLAG(CLIP),    FLAG(WRAP), FLAG(REPRODUCIBLE),
                 FLAG(REPLACE),        FLAG(ALL),  FLAG(RESTORE), FLAG(COPY), FLAG(REAL_PART),
                 FLAG(IMAGINARY_PART), FLAG(FORCE)};
    PyObject *module = PyModule_Create(&definition);
    for (size_t i = 0; module && i < sizeof flags / sizeof *flags; i++) {
        if (PyModule_AddIntConstant(module, flags[i].name, flags[i].value) != 0)
            Py_CLEAR(module);
    }
    return module;
}
