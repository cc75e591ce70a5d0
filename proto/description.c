/* Sizes and strides of stored arrays. */
#include "proto/description.h"

#include <inttypes.h>
#include <stdio.h>

const char *const order_names[ORDER_COUNT] = {"C", "F"};

bool order_parse(struct text text, enum order *order, struct error *error) {
    int chosen;
    if (!choice_parse(text, "order", order_names, ORDER_COUNT, &chosen, error))
        return false;
    *order = (enum order)chosen;
    return true;
}

struct layout_text layout_format(struct layout layout) {
    if (layout.kind == LAYOUT_INTERLEAVED)
        return (struct layout_text){"interleaved"};
    if (layout.kind == LAYOUT_PLANAR)
        return (struct layout_text){"planar"};
    struct layout_text text;
    snprintf(text.string, sizeof text.string, "tiled:%d", layout.tile);
    return text;
}

static bool layout_matches(struct text text, struct layout candidate, struct layout *layout) {
    bool matches = text_is(text, layout_format(candidate).string);
    if (matches)
        *layout = candidate;
    return matches;
}

bool layout_parse(struct text text, struct layout *layout, struct error *error) {
    if (layout_matches(text, (struct layout){LAYOUT_INTERLEAVED, 0}, layout) ||
        layout_matches(text, (struct layout){LAYOUT_PLANAR, 0}, layout))
        return true;
    for (int tile = 1; tile <= MAX_TILE; tile *= 2) {
        if (layout_matches(text, (struct layout){LAYOUT_TILED, tile}, layout))
            return true;
    }
    return FAIL(error, ERROR_INVALID,
                "unknown layout %s: expected interleaved, planar or tiled:N, with N a power of two "
                "up to %d",
                quote(text).string, MAX_TILE);
}

static struct shape padded_shape(const struct description *description) {
    struct shape shape = description->shape;
    if (shape.rank > 0)
        shape.extent[description->order == ORDER_C ? shape.rank - 1 : 0] += description->pad;
    return shape;
}

bool description_check(const struct description *description, struct error *error) {
    if (description->pad < 0)
        return FAIL(error, ERROR_INVALID, "pad %" PRId64 " is negative", description->pad);
    if (description->layout.kind != LAYOUT_INTERLEAVED &&
        dtype_kind(description->dtype) != KIND_COMPLEX)
        return FAIL(error, ERROR_INVALID, "%s arrays have no layout: only complex ones do",
                    dtype_names[description->dtype]);
    if (!shape_check(&description->shape, error))
        return false;
    if (description->pad <= MAX_ELEMENTS) {
        struct shape padded = padded_shape(description);
        if (shape_check(&padded, error))
            return true;
    }
    return FAIL(error, ERROR_LIMIT,
                "pad %" PRId64 " takes the array past the limit of 2^56 elements",
                description->pad);
}

int64_t description_positions(const struct description *description) {
    struct shape padded = padded_shape(description);
    int64_t tile = description->layout.kind == LAYOUT_TILED ? description->layout.tile : 1;
    return (shape_size(&padded) + tile - 1) / tile * tile;
}

size_t description_bytes(const struct description *description) {
    return (size_t)description_positions(description) * dtype_size(description->dtype);
}

void description_strides(const struct description *description, int64_t strides[MAX_RANK]) {
    struct shape padded = padded_shape(description);
    int64_t stride = 1;
    for (int i = 0; i < padded.rank; i++) {
        int axis = description->order == ORDER_C ? padded.rank - 1 - i : i;
        strides[axis] = stride;
        stride *= padded.extent[axis];
    }
}

struct description description_like(const struct description *model, enum dtype dtype,
                                    const struct shape *shape) {
    if (!model)
        return (struct description){.dtype = dtype, .shape = *shape};
    return (struct description){dtype, *shape, model->order, model->pad,
                                .layout = dtype_kind(dtype) == KIND_COMPLEX ? model->layout
                                                                            : (struct layout){0}};
}

bool description_equal(const struct description *a, const struct description *b) {
    return a->dtype == b->dtype && shape_equal(&a->shape, &b->shape) && a->order == b->order &&
           a->pad == b->pad && a->layout.kind == b->layout.kind && a->layout.tile == b->layout.tile;
}

bool description_is_plain(const struct description *description) {
    return description->layout.kind == LAYOUT_INTERLEAVED && description->pad == 0 &&
           (description->order == ORDER_C || description->shape.rank < 2);
}
