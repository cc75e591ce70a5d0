/* A template for subgrid.c, whose real type is T, and whose vector holds a REPEATED pair. A window
 * is taken two vectors of its rows at a time, so one loop serves every width. */

#define VECTOR OF(vector)
#define LANES ((int)(VECTOR_BYTES / sizeof(T)))

typedef T VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T)), may_alias));

/* By width, by whether each cell's is there twice, as for a complex row, and by term. */
static _Alignas(VECTOR_BYTES) T
    OF(terms)[MAX_WINDOW_WIDTH][2][MAX_WINDOW_WIDTH][2 * MAX_WINDOW_WIDTH];

static void OF(keep_terms)(int width, const struct polynomials *polynomials) {
    for (int term = 0; term < window_terms(width); term++) {
        for (int i = 0; i < 2 * width; i++)
            OF(terms)
        [width][0][term][i / 2] = OF(terms)[width][1][term][i] = (T)polynomials->terms[i / 2][term];
    }
}

/* Gives zeros beyond the window, up to a whole number of pairs of vectors where `twice`. */
INLINED void OF(weigh)(T *weights, int width, bool twice, T offset) {
    for (int i = 0; i < width << twice; i += LANES << twice) {
        int term = window_terms(width) - 1;
        const VECTOR *terms = (const VECTOR *)&OF(terms)[width][twice][term][i];
        VECTOR low = terms[0], high = terms[1];
        while (term-- > 0) {
            terms -= 2 * MAX_WINDOW_WIDTH / LANES;
            low = low * offset + terms[0];
            high = high * offset + terms[1];
        }
        *(VECTOR *)(weights + i) = low;
        if (twice)
            *(VECTOR *)(weights + i + LANES) = high;
    }
}

/* One point's window. */
struct OF(window) {
    _Alignas(VECTOR_BYTES) T weights[MAX_GRID_AXES][2 * MAX_WINDOW_WIDTH];
    T *corner;
};

/* What a subgrid's windows share. Lengths count reals. */
struct OF(rows) {
    int planes;
    bool has_rows;
    int64_t plane_length, row_length;
    int length;
};

INLINED struct OF(rows) OF(rows_of)(const struct points *points, int width, int stride) {
    int rank = points->gridding->rank;
    int64_t row_length = INT64_C(2) * stride * points->subgrid->size[2];
    return (struct OF(rows)){rank > 2 ? width : 1, rank > 1, row_length * points->subgrid->size[1],
                             row_length, 2 * stride * width};
}

INLINED void OF(open)(struct OF(window) * window, const struct points *points, int point, int width,
                      int stride) {
    const struct subgrid *subgrid = points->subgrid;
    int64_t cell = 0;
    for (int axis = MAX_GRID_AXES - points->gridding->rank; axis < MAX_GRID_AXES; axis++) {
        T offset = (T)points->windows->offset[axis][point];
        cell =
            cell * subgrid->size[axis] + points->windows->first[axis][point] - subgrid->low[axis];
        if (axis == 2 && stride == 1)
            OF(weigh)(window->weights[axis], width, true, offset);
        else
            OF(weigh)(window->weights[axis], width, false, offset);
    }
    window->corner = (T *)subgrid->cells + cell * 2 * stride;
}

/* Multiplies by the last axis's weights for the reals from `at` of a row. */
#define WEIGHTED(vector, window, at, stride)                                  \
    ((stride) == 1 ? (vector) * *(const VECTOR *)((window).weights[2] + (at)) \
                   : (vector) * (window).weights[2][(at) / (2 * GROUP)])

INLINED void OF(spread_with)(const struct points *points, int width, int stride) {
    struct OF(rows) rows = OF(rows_of)(points, width, stride);
    struct OF(window) window = {.weights = {{1}, {1}}};
    for (int i = 0; i < points->count; i++) {
        const T *value = (const T *)points->values + (int64_t)i * 2 * stride;
        VECTOR pair[2] = {stride == 1 ? (VECTOR){REPEATED(value[0], value[1])}
                                      : *(const VECTOR *)value};
        pair[1] = 2 * stride > LANES ? ((const VECTOR *)value)[1] : pair[0];
        OF(open)(&window, points, points->first + i, width, stride);
        for (int at = 0; at < rows.length; at += 2 * LANES) {
            VECTOR low = WEIGHTED(pair[0], window, at, stride),
                   high = WEIGHTED(pair[1], window, at + LANES, stride);
            for (int plane = 0; plane < rows.planes; plane++) {
                VECTOR near = low * window.weights[0][plane], far = high * window.weights[0][plane];
                T *cells = window.corner + plane * rows.plane_length + at;
                for (int row = 0; row < width && (row == 0 || rows.has_rows);
                     row++, cells += rows.row_length) {
                    T weight = window.weights[1][row];
                    ((VECTOR *)cells)[0] += near * weight;
                    ((VECTOR *)cells)[1] += far * weight;
                }
            }
        }
    }
}

INLINED void OF(interpolate_with)(const struct points *points, int width, int stride) {
    struct OF(rows) rows = OF(rows_of)(points, width, stride);
    struct OF(window) window = {.weights = {{1}, {1}}};
    for (int i = 0; i < points->count; i++) {
        VECTOR sums[2] = {{0}, {0}};
        OF(open)(&window, points, points->first + i, width, stride);
        for (int at = 0; at < rows.length; at += 2 * LANES) {
            VECTOR low = {0}, high = {0};
            for (int plane = 0; plane < rows.planes; plane++) {
                VECTOR near = {0}, far = {0};
                const T *cells = window.corner + plane * rows.plane_length + at;
                for (int row = 0; row < width && (row == 0 || rows.has_rows);
                     row++, cells += rows.row_length) {
                    near += ((const VECTOR *)cells)[0] * window.weights[1][row];
                    far += ((const VECTOR *)cells)[1] * window.weights[1][row];
                }
                low += near * window.weights[0][plane];
                high += far * window.weights[0][plane];
            }
            sums[0] += WEIGHTED(low, window, at, stride);
            sums[1] += WEIGHTED(high, window, at + LANES, stride);
        }
        T *value = (T *)points->values + (int64_t)i * 2 * stride;
        if (2 * stride > LANES) {
            ((VECTOR *)value)[0] = sums[0];
            ((VECTOR *)value)[1] = sums[1];
            continue;
        }
        sums[0] += sums[1];
        for (int part = 0; part < 2 * stride; part++) {
            T sum = sums[0][part];
            for (int lane = part + 2 * stride; lane < LANES; lane += 2 * stride)
                sum += sums[0][lane];
            value[part] = sum;
        }
    }
}

INLINED void OF(run_with)(const struct points *points, int width, bool spreads) {
    bool is_alone = points->subgrid->stride == 1;
    if (spreads && is_alone)
        OF(spread_with)(points, width, 1);
    else if (spreads)
        OF(spread_with)(points, width, GROUP);
    else if (is_alone)
        OF(interpolate_with)(points, width, 1);
    else
        OF(interpolate_with)(points, width, GROUP);
}

/* The usual widths have their loops unrolled. */
VECTORISED static void OF(run)(const struct points *points, bool spreads) {
    int width = points->gridding->width;
    if (width == 5)
        OF(run_with)(points, 5, spreads);
    else if (width == 6)
        OF(run_with)(points, 6, spreads);
    else if (width == 7)
        OF(run_with)(points, 7, spreads);
    else
        OF(run_with)(points, width, spreads);
}

#undef WEIGHTED
#undef REPEATED
#undef LANES
#undef VECTOR
#undef OF
#undef T
