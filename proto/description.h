/* How an array's elements lie in memory. Order and pad give each element a position, and the
 * layout says where the two parts of the complex number at that position are. */
#pragma once

#include "proto/dtype.h"
#include "proto/shape.h"

enum order { ORDER_C, ORDER_F, ORDER_COUNT };
enum layout_kind { LAYOUT_INTERLEAVED, LAYOUT_PLANAR, LAYOUT_TILED };

struct layout {
    enum layout_kind kind; /* LAYOUT_INTERLEAVED for every dtype that is not complex */
    int tile;              /* 0 unless tiled */
};

/* All zero beyond dtype and shape is the wire's form: C order, no pad, interleaved. */
struct description {
    enum dtype dtype;
    struct shape shape;
    enum order order;
    int64_t pad;
    struct layout layout;
    float eps; /* that a grid was spread with, or 0; no part of what is compared or sent */
};

extern const char *const order_names[ORDER_COUNT];
bool order_parse(struct text text, enum order *order, struct error *error);

struct layout_text {
    char string[24];
};
struct layout_text layout_format(struct layout layout);
bool layout_parse(struct text text, struct layout *layout, struct error *error);

/* The functions after this one need a description that has passed it. */
bool description_check(const struct description *description, struct error *error);
/* Elements, padding and the rest of a last tile. */
int64_t description_positions(const struct description *description);
size_t description_bytes(const struct description *description);
/* In positions. */
void description_strides(const struct description *description, int64_t strides[MAX_RANK]);
/* In the order, pad and layout of `model`, or with NULL in the wire's form. It is not checked. */
struct description description_like(const struct description *model, enum dtype dtype,
                                    const struct shape *shape);
bool description_equal(const struct description *a, const struct description *b);
/* Whether the stored bytes are those of the wire's form. */
bool description_is_plain(const struct description *description);
