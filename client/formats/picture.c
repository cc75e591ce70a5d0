/* Draws an array as a PNG of 8 bits a channel, a pixel for each element and a row at a time. */
#include <float.h>
#include <math.h>
#include <png.h>
#include <stdlib.h>

#include "client/formats/elements.h"

/* The log view spans at least one power of ten, so that rounding does not show, and at most six. */
enum { MIN_DECADES = 1, MAX_DECADES = 6 };

struct picture {
    const struct host_array *array;
    enum view view; /* VIEW_USUAL is the value itself */
    size_t width, height;
    double black, white;
    bool has_nan; /* which is drawn transparent */
};

/* The number that a pixel shows. A zero has no phase. */
static double level_at(const struct picture *picture, size_t index) {
    double parts[2];
    element_at(picture->array, index, parts);
    if (picture->view == VIEW_USUAL || isnan(parts[0]) || isnan(parts[1]))
        return parts[0] + parts[1];
    if (picture->view == VIEW_PHASE)
        return parts[0] == 0 && parts[1] == 0 ? -INFINITY : atan2(parts[1], parts[0]);
    double magnitude = hypot(parts[0], parts[1]);
    return picture->view == VIEW_LOG ? log10(magnitude) : magnitude;
}

static void find_range(struct picture *picture) {
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < picture->width * picture->height; i++) {
        double level = level_at(picture, i);
        picture->has_nan |= isnan(level);
        low = isfinite(level) && level < low ? level : low;
        high = isfinite(level) && level > high ? level : high;
    }
    if (low > high)
        low = high = 0;
    if (picture->view == VIEW_MAGNITUDE) {
        low = 0;
        high = high > 0 ? high : 1;
    } else if (picture->view == VIEW_LOG) {
        low = fmin(fmax(low, high - MAX_DECADES), high - MIN_DECADES);
    }
    picture->black = low;
    picture->white = high;
}

static uint8_t channel_of(double share) {
    return (uint8_t)(share > 0 ? share < 1 ? share * 255 + 0.5 : 255 : 0);
}

static double brightness(const struct picture *picture, double level) {
    if (picture->black == picture->white)
        return isfinite(level) ? 0.5 : level;
    double scale = picture->white - picture->black > DBL_MAX ? 0.5 : 1;
    return (scale * level - scale * picture->black) /
           (scale * picture->white - scale * picture->black);
}

/* Red at phase 0, green a third of a turn on, and blue at two thirds. */
static uint8_t *paint_hue(double phase, uint8_t *pixel) {
    for (int channel = 0; channel < 3; channel++) {
        double sixths = isfinite(phase) ? fabs(remainder(phase * 3 / M_PI - 2 * channel, 6)) : 3;
        *pixel++ = channel_of(2 - sixths);
    }
    return pixel;
}

static void paint_row(const struct picture *picture, size_t y, uint8_t *pixel) {
    for (size_t x = 0; x < picture->width; x++) {
        double level = level_at(picture, y * picture->width + x);
        if (picture->view == VIEW_PHASE)
            pixel = paint_hue(level, pixel);
        else
            *pixel++ = channel_of(brightness(picture, level));
        if (picture->has_nan)
            *pixel++ = isnan(level) ? 0 : 255;
    }
}

static void give_up(png_structp png, png_const_charp message) {
    error_set(png_get_error_ptr(png), ERROR_INVALID, "libpng: %s", message);
    png_longjmp(png, 1);
}

/* libpng's own would take a full disk for a fault of the array. */
static void write_bytes(png_structp png, png_bytep bytes, size_t length) {
    fwrite(bytes, 1, length, png_get_io_ptr(png));
}

static bool encode(png_structp png, png_infop info, const struct picture *picture, uint8_t *row,
                   const struct output *output) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_set_write_fn(png, output->file, write_bytes, NULL);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    int color = (picture->view == VIEW_PHASE ? PNG_COLOR_MASK_COLOR : 0) |
                (picture->has_nan ? PNG_COLOR_MASK_ALPHA : 0);
    png_set_IHDR(png, info, (png_uint_32)picture->width, (png_uint_32)picture->height, 8, color,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    size_t total = host_array_bytes(picture->array);
    for (size_t y = 0; y < picture->height; y++) {
        paint_row(picture, y, row);
        png_write_row(png, row);
        observe(output->observer, total / picture->height * (y + 1), total);
    }
    png_write_end(png, info);
    return true;
}

/* Axes of length 1 count only in an array of two axes, where they tell a row from a column. */
static bool find_size(const struct shape *shape, struct picture *picture, struct error *error) {
    int axes = 0;
    picture->width = picture->height = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->extent[axis] == 1 && shape->rank != 2)
            continue;
        picture->height = picture->width;
        picture->width = (size_t)shape->extent[axis];
        axes++;
    }
    if (shape_size(shape) == 0)
        return FAIL(error, ERROR_INVALID, "an empty array makes no picture");
    if (axes > 2)
        return FAIL(error, ERROR_INVALID,
                    "a picture has two axes, and the shape is %s: fetch a slice, such as 'a[0]'",
                    shape_format(shape).string);
    return (picture->width <= PNG_UINT_31_MAX && picture->height <= PNG_UINT_31_MAX) ||
           FAIL(error, ERROR_LIMIT, "shape %s is past PNG's limit of 2^31 - 1 pixels a side",
                shape_format(shape).string);
}

static bool picture_write(const struct output *output, const struct host_array *array,
                          struct error *error) {
    enum { MAX_CHANNELS = 4 };
    struct picture picture = {.array = array, .view = output->view};
    if (picture.view == VIEW_USUAL && dtype_kind(array->dtype) == KIND_COMPLEX)
        picture.view = VIEW_MAGNITUDE;
    if (!find_size(&array->shape, &picture, error))
        return false;
    find_range(&picture);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, error, give_up, NULL);
    png_infop info = png_create_info_struct(png);
    uint8_t *row = malloc(picture.width * MAX_CHANNELS);
    bool done = info && row ? encode(png, info, &picture, row, output)
                            : FAIL(error, ERROR_NO_MEMORY, "no memory for the picture");
    free(row);
    png_destroy_write_struct(&png, &info);
    return done;
}

const struct format png_format = {"png", {".png"}, .write = picture_write};
