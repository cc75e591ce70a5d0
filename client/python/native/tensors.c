/* Looks at tensors, and copies them within a device. */
#include "client/python/native/native.h"

#include "client/lib/tensor.h"

enum { MAX_TENSORS = 2 * (MAX_RANK + 2) };

static PyObject *fail(const struct error *error) {
    raise_error((cx_status)error->kind, error->message);
    return NULL;
}

PyObject *native_describe_tensor(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const DLTensor *tensor = tensor_in(capsule);
    struct data data;
    struct error error;
    if (!tensor)
        return NULL;
    if (!tensor_describe(tensor, &data, &error))
        return fail(&error);
    return Py_BuildValue("sN(ii)N", dtype_names[data.dtype],
                         tuple_of(data.shape.rank, data.shape.extent),
                         (int)tensor->device.device_type, tensor->device.device_id,
                         PyBool_FromLong(tensor_is_dense(tensor)));
}

PyObject *native_copy_tensors(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsules, *number;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyTuple_Type, &capsules, &PyLong_Type, &number))
        return NULL;
    Py_ssize_t count = PyTuple_Size(capsules);
    if (count < 2 || count > MAX_TENSORS || count % 2)
        return PyErr_Format(PyExc_ValueError, "cannot copy among %zd tensors", count);
    const DLTensor *tensors[MAX_TENSORS];
    void *stream = PyLong_AsVoidPtr(number);
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++)
        tensors[i] = tensor_in(PyTuple_GetItem(capsules, i));
    if (PyErr_Occurred())
        return NULL;
    struct error error;
    PyThreadState *caller = PyEval_SaveThread();
    bool done = tensors_copy(tensors, (size_t)count / 2, stream, &error);
    PyEval_RestoreThread(caller);
    return done ? Py_NewRef(Py_None) : fail(&error);
}
