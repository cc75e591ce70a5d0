/* The parts of the extension cxclient._native. It keeps to Python 3.10's stable ABI, so one build
 * serves every later release. A function that fails has set an exception. */
#pragma once

#define Py_LIMITED_API 0x030A0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "client/include/cxclient.h"
#include "client/lib/dlpack.h"
#include "proto/limits.h"

/* values.c */

/* A list for PyMem_Free, which points into the dictionary's keys and values. */
cx_field *fields_from(PyObject *dictionary);
PyObject *reply_of(const cx_connection *connection);
PyObject *tuple_of(int rank, const int64_t *extents);
void raise_error(cx_status status, const char *message);

/* capsules.c */

/* Borrows the tensor, which the capsule still releases. */
const DLTensor *tensor_in(PyObject *capsule);
/* In elements. */
struct view {
    long long offset;
    int rank;
    int64_t shape[MAX_RANK], strides[MAX_RANK];
};

/* Gives a capsule, of `view` unless that is NULL, and its loan. Takes the tensor, even on failure.
 * `flags` are DLPack's, and need a version. */
PyObject *lend(DLManagedTensor *tensor, const struct view *view, bool is_versioned, uint64_t flags);
PyObject *native_is_open(PyObject *module, PyObject *loan);

/* tensors.c */

PyObject *native_describe_tensor(PyObject *module, PyObject *capsule);
PyObject *native_copy_tensors(PyObject *module, PyObject *arguments);
