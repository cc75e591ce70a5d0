/* DLPack's capsules. A consumer renames one when it takes the tensor. */
#include "client/python/native/native.h"

#include <stdatomic.h>

static const char plain_name[] = "dltensor", versioned_name[] = "dltensor_versioned";

const DLTensor *tensor_in(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, plain_name))
        return &((const DLManagedTensor *)PyCapsule_GetPointer(capsule, plain_name))->dl_tensor;
    const struct DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, versioned_name);
    if (managed && managed->version.major == 1)
        return &managed->dl_tensor;
    PyErr_SetString(PyExc_BufferError, "expected an unused tensor of DLPack 0 or 1");
    return NULL;
}

/* Any thread may call it, without the GIL, and after Python has ended. */
static void release_versioned(struct DLManagedTensorVersioned *versioned) {
    DLManagedTensor *tensor = versioned->manager_ctx;
    tensor->deleter(tensor);
    free(versioned);
}

static void release_if_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, versioned_name)) {
        release_versioned(PyCapsule_GetPointer(capsule, versioned_name));
    } else if (PyCapsule_IsValid(capsule, plain_name)) {
        DLManagedTensor *tensor = PyCapsule_GetPointer(capsule, plain_name);
        tensor->deleter(tensor);
    }
}

static PyObject *versioned_capsule_of(DLManagedTensor *tensor, uint64_t flags) {
    struct DLManagedTensorVersioned *versioned = malloc(sizeof *versioned);
    if (!versioned)
        return PyErr_NoMemory();
    *versioned = (struct DLManagedTensorVersioned){
        {1, 0}, tensor, release_versioned, flags, tensor->dl_tensor};
    PyObject *capsule = PyCapsule_New(versioned, versioned_name, release_if_unused);
    if (!capsule)
        free(versioned);
    return capsule;
}

static PyObject *capsule_of(DLManagedTensor *tensor, bool is_versioned, uint64_t flags) {
    PyObject *capsule = is_versioned ? versioned_capsule_of(tensor, flags)
                                     : PyCapsule_New(tensor, plain_name, release_if_unused);
    if (!capsule)
        tensor->deleter(tensor);
    return capsule;
}

static const char loan_name[] = "cxclient loan";

/* An export, which both its consumer and a capsule that tells of its end hold. */
struct loan {
    DLManagedTensor managed;
    atomic_int holders;
    int64_t shape[MAX_RANK], strides[MAX_RANK]; /* of a view */
};

/* Narrows the tensor to a view of it, which lies within it. */
static void narrow(struct loan *loan, const struct view *view) {
    DLTensor *tensor = &loan->managed.dl_tensor;
    if (view->offset)
        tensor->data = (char *)tensor->data + view->offset * (tensor->dtype.bits / 8);
    tensor->ndim = view->rank;
    tensor->shape = memcpy(loan->shape, view->shape, sizeof loan->shape);
    tensor->strides = memcpy(loan->strides, view->strides, sizeof loan->strides);
}

static void let_go(struct loan *loan) {
    if (atomic_fetch_sub(&loan->holders, 1) == 1)
        free(loan);
}

static void end_loan(DLManagedTensor *managed) {
    DLManagedTensor *tensor = managed->manager_ctx;
    tensor->deleter(tensor);
    let_go((struct loan *)managed);
}

static void forget_loan(PyObject *capsule) {
    let_go(PyCapsule_GetPointer(capsule, loan_name));
}

PyObject *lend(DLManagedTensor *tensor, const struct view *view, bool is_versioned,
               uint64_t flags) {
    struct loan *loan = malloc(sizeof *loan);
    PyObject *token = loan ? PyCapsule_New(loan, loan_name, forget_loan) : NULL;
    if (!token) {
        tensor->deleter(tensor);
        free(loan);
        return PyErr_NoMemory();
    }
    *loan = (struct loan){.managed = {tensor->dl_tensor, tensor, end_loan}, .holders = 2};
    if (view)
        narrow(loan, view);
    return Py_BuildValue("NN", capsule_of(&loan->managed, is_versioned, flags), token);
}

PyObject *native_is_open(PyObject *Py_UNUSED(module), PyObject *loan) {
    struct loan *held = PyCapsule_GetPointer(loan, loan_name);
    return held ? PyBool_FromLong(held->holders == 2) : NULL;
}
