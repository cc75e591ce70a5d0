/* Turns Python's values into fields, and replies and statuses into Python's. */
#include "client/python/native/native.h"

#include <msgpack.h>

/* PyArg_Parse refuses a NUL, at which the library would cut the text. */
static bool field_from(PyObject *key, PyObject *value, cx_field *field) {
    const char *name, *text = NULL;
    if (!PyArg_Parse(key, "s", &name))
        return false;
    if (PyBool_Check(value))
        *field = cx_bool(name, value == Py_True);
    else if (PyLong_Check(value))
        *field = cx_integer(name, PyLong_AsLongLong(value));
    else if (PyFloat_Check(value))
        *field = cx_real(name, PyFloat_AsDouble(value));
    else if (PyComplex_Check(value))
        *field = cx_complex(name, PyComplex_RealAsDouble(value), PyComplex_ImagAsDouble(value));
    else if (PyCapsule_CheckExact(value))
        *field = cx_tensor(name, tensor_in(value));
    else if (PyArg_Parse(value, "s", &text))
        *field = cx_text(name, text);
    return !PyErr_Occurred();
}

cx_field *fields_from(PyObject *dictionary) {
    cx_field *fields = PyMem_Calloc((size_t)PyDict_Size(dictionary) + 1, sizeof *fields);
    if (!fields) {
        PyErr_NoMemory();
        return NULL;
    }
    PyObject *key, *value;
    Py_ssize_t position = 0;
    for (cx_field *field = fields; PyDict_Next(dictionary, &position, &key, &value); field++) {
        if (!field_from(key, value, field)) {
            PyMem_Free(fields);
            return NULL;
        }
    }
    return fields;
}

static PyObject *value_of(const msgpack_object *object);

static PyObject *list_of(const msgpack_object_array *array) {
    PyObject *list = PyList_New(array->size);
    for (uint32_t i = 0; list && i < array->size; i++) {
        PyObject *item = value_of(&array->ptr[i]);
        if (!item || PyList_SetItem(list, i, item) != 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *dictionary_of(const msgpack_object_map *map) {
    PyObject *dictionary = PyDict_New();
    for (uint32_t i = 0; dictionary && i < map->size; i++) {
        PyObject *key = value_of(&map->ptr[i].key);
        PyObject *value = key ? value_of(&map->ptr[i].val) : NULL;
        if (!value || PyDict_SetItem(dictionary, key, value) != 0)
            Py_CLEAR(dictionary);
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    return dictionary;
}

static PyObject *text_from(const char *bytes, size_t length) {
    return PyUnicode_DecodeUTF8(bytes, (Py_ssize_t)length, "replace");
}

static PyObject *value_of(const msgpack_object *object) {
    switch (object->type) {
    case MSGPACK_OBJECT_BOOLEAN:
        return PyBool_FromLong(object->via.boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
        return PyLong_FromLongLong(object->via.i64);
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
        return PyFloat_FromDouble(object->via.f64);
    case MSGPACK_OBJECT_STR:
        return text_from(object->via.str.ptr, object->via.str.size);
    case MSGPACK_OBJECT_ARRAY:
        return list_of(&object->via.array);
    case MSGPACK_OBJECT_MAP:
        return dictionary_of(&object->via.map);
    default:
        Py_RETURN_NONE;
    }
}

/* A node is a msgpack object, in the very library that this module is linked with. */
PyObject *reply_of(const cx_connection *connection) {
    const msgpack_object *reply = (const msgpack_object *)cx_reply(connection);
    return value_of(reply ? reply : &(msgpack_object){.type = MSGPACK_OBJECT_NIL});
}

PyObject *tuple_of(int rank, const int64_t *extents) {
    PyObject *shape = PyTuple_New(rank);
    for (int axis = 0; shape && axis < rank; axis++) {
        PyObject *extent = PyLong_FromLongLong(extents[axis]);
        if (!extent || PyTuple_SetItem(shape, axis, extent) != 0)
            Py_CLEAR(shape);
    }
    return shape;
}

void raise_error(cx_status status, const char *message) {
    PyObject *errors = PyImport_ImportModule("cxclient._errors");
    PyObject *error = errors ? PyObject_CallMethod(errors, "error_of", "sN", cx_status_name(status),
                                                   text_from(message, strlen(message)))
                             : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
}
