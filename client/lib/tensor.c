/* Follows a tensor's strides, widens its elements, and brings them from a GPU. */
#include "client/lib/tensor.h"

#include <stdlib.h>

#include "client/lib/cuda.h"
#include "proto/float16.h"

enum {
    /* A download takes the gaps between elements along, unless they outweigh them this often */
    MAX_SPAN_RATIO = 4,
    CHEAP_SPAN_BYTES = 64 << 10, /* and cost more than another download would. */
    MAX_SPAN_BYTES = 16 << 20,
};

/* Copies `count` elements that lie `step` bytes apart. Returns false if one does not fit. */
typedef bool run_function(char *to, const char *from, int64_t count, int64_t step);

#define RUN(name, narrow_type, wide_type, conversion, fits)                     \
    static bool name(char *to, const char *from, int64_t count, int64_t step) { \
        for (int64_t i = 0; i < count; i++) {                                   \
            narrow_type element;                                                \
            memcpy(&element, from + i * step, sizeof element);                  \
            wide_type wide = conversion;                                        \
            memcpy(to + i * sizeof wide, &wide, sizeof wide);                   \
            if (!(fits))                                                        \
                return false;                                                   \
        }                                                                       \
        return true;                                                            \
    }

RUN(copy_8, uint8_t, uint8_t, element, true)
RUN(copy_32, uint32_t, uint32_t, element, true)
RUN(copy_64, uint64_t, uint64_t, element, true)
RUN(copy_128, __uint128_t, __uint128_t, element, true)
RUN(widen_int8, uint8_t, int32_t, (element ^ 0x80) - 0x80, true)
RUN(widen_int16, int16_t, int32_t, element, true)
RUN(widen_uint8, uint8_t, int32_t, element, true)
RUN(widen_uint16, uint16_t, int32_t, element, true)
RUN(widen_uint32, uint32_t, int64_t, element, true)
RUN(widen_uint64, uint64_t, uint64_t, element, element <= INT64_MAX)
RUN(widen_float16, uint16_t, float, widen_half(element, false), true)
RUN(widen_bfloat16, uint16_t, float, widen_half(element, true), true)

static const struct element_type {
    const char *dtype;
    run_function *run;
    uint8_t code, bits;
    bool is_widened;
} types[] = {
    {"complex128", copy_128, kDLComplex, 128, false},
    {"complex64", copy_64, kDLComplex, 64, false},
    {"complex32", copy_32, kDLComplex, 32, false},
    {"float64", copy_64, kDLFloat, 64, false},
    {"float32", copy_32, kDLFloat, 32, false},
    {"int64", copy_64, kDLInt, 64, false},
    {"int32", copy_32, kDLInt, 32, false},
    {"bool", copy_8, kDLBool, 8, false},
    {"float32", widen_float16, kDLFloat, 16, true},
    {"float32", widen_bfloat16, kDLBfloat, 16, true},
    {"int32", widen_int8, kDLInt, 8, true},
    {"int32", widen_int16, kDLInt, 16, true},
    {"int32", widen_uint8, kDLUInt, 8, true},
    {"int32", widen_uint16, kDLUInt, 16, true},
    {"int64", widen_uint32, kDLUInt, 32, true},
    {"int64", widen_uint64, kDLUInt, 64, true},
};
enum { TYPE_COUNT = sizeof types / sizeof *types };

bool tensor_type_of(struct text dtype, DLDataType *type, struct error *error) {
    for (const struct element_type *row = types; row < types + TYPE_COUNT; row++) {
        if (!row->is_widened && text_is(dtype, row->dtype)) {
            *type = (DLDataType){row->code, row->bits, 1};
            return true;
        }
    }
    return FAIL(error, ERROR_UNSUPPORTED, "DLPack has no type for %s", quote(dtype).string);
}

static const struct element_type *find_type(DLDataType type, struct error *error) {
    for (const struct element_type *row = types; row < types + TYPE_COUNT; row++) {
        if (row->code == type.code && row->bits == type.bits && type.lanes == 1)
            return row;
    }
    error_set(error, ERROR_UNSUPPORTED,
              "cxd has no dtype for DLPack's type with code %d, %d bits and %d lanes", type.code,
              type.bits, type.lanes);
    return NULL;
}

/* Some or all of a tensor's elements, and where they go. Steps are in bytes. */
struct block {
    const struct element_type *type;
    const char *from;
    char *to;
    int rank; /* at least 1 */
    struct axis {
        int64_t extent, from_step, to_step;
    } axes[MAX_RANK + 1]; /* the fastest first */
};

static int64_t element_bytes(const struct block *block) {
    return block->type->bits / 8;
}

static void lay_out(const DLTensor *tensor, enum dtype dtype, struct block *block) {
    struct axis *last = block->axes;
    int64_t size = element_bytes(block), dense_stride = 1;
    *last = (struct axis){1, size, (int64_t)dtype_size(dtype)};
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        int64_t extent = tensor->shape[axis];
        if (extent == 1)
            continue;
        /* CuPy divides a negative stride as an unsigned number, which wrapping round undoes. */
        uint64_t stride = (uint64_t)(tensor->strides ? tensor->strides[axis] : dense_stride);
        int64_t step = (int64_t)(stride * (uint64_t)size);
        if (last->extent == 1)
            last->from_step = step;
        if (step == last->extent * last->from_step)
            last->extent *= extent;
        else
            *++last = (struct axis){extent, step, dense_stride * block->axes->to_step};
        dense_stride *= extent;
    }
    block->rank = (int)(last - block->axes) + 1;
    block->from = (const char *)tensor->data + tensor->byte_offset;
}

static bool is_one_run(const struct block *block) {
    return block->rank == 1 && !block->type->is_widened &&
           block->axes->from_step == element_bytes(block);
}

static bool is_on_host(DLDevice device) {
    return device.device_type == kDLCPU || device.device_type == kDLCUDAHost ||
           device.device_type == kDLROCMHost;
}

static bool read_tensor(const DLTensor *tensor, struct data *data, struct block *block,
                        struct error *error) {
    if (!tensor)
        return FAIL(error, ERROR_INVALID, "it is NULL");
    DLDeviceType device = tensor->device.device_type;
    if (!is_on_host(tensor->device) && device != kDLCUDA && device != kDLCUDAManaged)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "it is on a device of DLPack's type %d: copy it to the host", device);
    block->type = find_type(tensor->dtype, error);
    if (!block->type || !dtype_parse(text_of(block->type->dtype), &data->dtype, error) ||
        !shape_from(tensor->ndim, tensor->shape, &data->shape, error))
        return false;
    data->length = (size_t)shape_size(&data->shape) * dtype_size(data->dtype);
    if (data->length == 0)
        return true;
    if (!tensor->data)
        return FAIL(error, ERROR_INVALID, "its data is NULL");
    lay_out(tensor, data->dtype, block);
    return true;
}

bool tensor_describe(const DLTensor *tensor, struct data *data, struct error *error) {
    struct block block;
    if (!read_tensor(tensor, data, &block, error))
        return false;
    bool is_ready = data->length > 0 && is_on_host(tensor->device) && is_one_run(&block);
    data->bytes = is_ready ? block.from : NULL;
    return true;
}

static bool copy_axis(const struct block *block, const struct axis *axis, char *to,
                      const char *from, struct error *error) {
    if (axis == block->axes)
        return block->type->run(to, from, axis->extent, axis->from_step) ||
               FAIL(error, ERROR_INVALID, "a tensor has a uint64 value that does not fit int64");
    for (int64_t i = 0; i < axis->extent; i++) {
        if (!copy_axis(block, axis - 1, to + i * axis->to_step, from + i * axis->from_step, error))
            return false;
    }
    return true;
}

static bool copy_block(const struct block *block, const char *from, struct error *error) {
    return copy_axis(block, &block->axes[block->rank - 1], block->to, from, error);
}

/* The stretch of memory in which a block lies. */
struct span {
    int64_t before, bytes; /* `before` of them precede the block's first element */
    int64_t useful_bytes;
    int widest_axis; /* of those that could be halved */
};

static struct span span_of(const struct block *block) {
    struct span span = {0, element_bytes(block), element_bytes(block), 0};
    int64_t widest = 0;
    for (int i = 0; i < block->rank; i++) {
        const struct axis *axis = &block->axes[i];
        int64_t width = llabs(axis->from_step), reach = (axis->extent - 1) * width;
        span.before += axis->from_step < 0 ? reach : 0;
        span.bytes += reach;
        span.useful_bytes *= axis->extent;
        if (reach > 0 && width > widest) {
            widest = width;
            span.widest_axis = i;
        }
    }
    return span;
}

static bool download_block(struct block block, char *landing, struct error *error) {
    struct span span = span_of(&block);
    if (span.bytes <= CHEAP_SPAN_BYTES ||
        (span.bytes <= MAX_SPAN_BYTES && span.bytes / MAX_SPAN_RATIO <= span.useful_bytes))
        return cuda_download(landing, block.from - span.before, (size_t)span.bytes, error) &&
               copy_block(&block, landing + span.before, error);
    struct axis *axis = &block.axes[span.widest_axis];
    int64_t whole = axis->extent;
    axis->extent = whole / 2;
    if (!download_block(block, landing, error))
        return false;
    block.from += axis->extent * axis->from_step;
    block.to += axis->extent * axis->to_step;
    axis->extent = whole - axis->extent;
    return download_block(block, landing, error);
}

static bool download(const struct block *block, struct error *error) {
    int64_t bytes = span_of(block).bytes;
    if (is_one_run(block))
        return cuda_download(block->to, block->from, (size_t)bytes, error);
    char *landing = malloc((size_t)(bytes < MAX_SPAN_BYTES ? bytes : MAX_SPAN_BYTES));
    if (!landing)
        return FAIL(error, ERROR_NO_MEMORY, "no memory to gather a tensor");
    bool done = download_block(*block, landing, error);
    free(landing);
    return done;
}

bool tensor_gather(const DLTensor *tensor, char *destination, struct error *error) {
    struct data data;
    struct block block = {0};
    block.to = destination;
    if (!read_tensor(tensor, &data, &block, error))
        return false;
    if (is_on_host(tensor->device))
        return copy_block(&block, block.from, error);
    if (!cuda_enter(tensor->device.device_id, error))
        return false;
    bool done = download(&block, error);
    cuda_leave(tensor->device.device_id);
    return done;
}

bool tensor_is_dense(const DLTensor *tensor) {
    struct data data;
    struct block block = {0};
    struct error ignored;
    return read_tensor(tensor, &data, &block, &ignored) && (data.length == 0 || is_one_run(&block));
}

static bool copy_pair(const DLTensor *const *pair, DLDevice device, void *stream,
                      struct error *error) {
    struct data to, from;
    if (!tensor_describe(pair[0], &to, error) || !tensor_describe(pair[1], &from, error))
        return false;
    char *starts[2];
    for (int i = 0; i < 2; i++) {
        if (!tensor_is_dense(pair[i]) || to.length != from.length ||
            memcmp(&pair[i]->device, &device, sizeof device) != 0)
            return FAIL(error, ERROR_INVALID, "a copy takes dense tensors of one size and device");
        starts[i] = (char *)pair[i]->data + pair[i]->byte_offset;
    }
    if (to.length == 0)
        return true;
    if (!is_on_host(device))
        return cuda_copy(starts[0], starts[1], to.length, stream, error);
    memcpy(starts[0], starts[1], to.length);
    return true;
}

bool tensors_copy(const DLTensor *const *pairs, size_t count, void *stream, struct error *error) {
    DLDevice device = pairs[0]->device;
    bool on_gpu = !is_on_host(device), done = true;
    if (on_gpu && !cuda_enter(device.device_id, error))
        return false;
    for (size_t i = 0; done && i < count; i++)
        done = copy_pair(pairs + 2 * i, device, stream, error);
    if (!on_gpu)
        return done;
    struct error ignored;
    done = cuda_wait(stream, done ? error : &ignored) && done;
    cuda_leave(device.device_id);
    return done;
}

bool shape_from(int rank, const int64_t *extents, struct shape *shape, struct error *error) {
    if (rank > MAX_RANK)
        return FAIL(error, ERROR_LIMIT, "a shape of %d axes is past the limit of %d", rank,
                    MAX_RANK);
    if (rank < 0 || (rank > 0 && !extents))
        return FAIL(error, ERROR_INVALID, "a shape needs a rank of 0 or more, and its extents");
    shape->rank = rank;
    for (int axis = 0; axis < rank; axis++)
        shape->extent[axis] = extents[axis];
    return shape_check(shape, error);
}
