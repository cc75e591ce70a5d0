/* Prints each number with the fewest digits that read back to it. */
#include "client/formats/number_text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool reads_back(const char *text, double value, bool single) {
    if (!single)
        return strtod(text, NULL) == value;
    /* C rounds the text to float32 at once; NumPy and Python go through float64. */
    return strtof(text, NULL) == value && (float)strtod(text, NULL) == value;
}

/* %g drops trailing zeros, so no fewer than *_DIG digits need be tried on a normal number. */
static int fewest_digits_to_try(double value, bool single) {
    if (value != 0 && fabs(value) < (single ? FLT_MIN : DBL_MIN))
        return 1;
    return single ? FLT_DIG : DBL_DIG;
}

static struct number_text format_by_trial(double value, bool single) {
    struct number_text text;
    int length = 0;
    for (int digits = fewest_digits_to_try(value, single); digits <= DBL_DECIMAL_DIG; digits++) {
        length = snprintf(text.string, sizeof text.string, "%.*g", digits, value);
        if (!isfinite(value) || reads_back(text.string, value, single))
            break;
    }
    if (isfinite(value) && !strpbrk(text.string, ".e"))
        snprintf(text.string + length, sizeof text.string - (size_t)length, ".0");
    return text;
}

/* Steele and White's method, in a fixed point whose unit is half the gap to the next float. The
 * digits end once they are nearer than that, and rounding the last one never carries. */
static struct number_text format_in_fixed_point(double value, bool single) {
    struct number_text text = {{0}};
    int shift = (single ? FLT_MANT_DIG : DBL_MANT_DIG) - ilogb(value);
    __uint128_t one = (__uint128_t)1 << shift, reach = 1;
    __uint128_t rest = (uint64_t)ldexp(fabs(value), shift);
    char *at = text.string + snprintf(text.string, sizeof text.string, "%s%" PRIu64 ".",
                                      value < 0 ? "-" : "", (uint64_t)(rest >> shift));
    rest &= one - 1;
    do {
        reach *= 10;
        *at++ = (char)('0' + (rest * 10 >> shift));
        rest = rest * 10 & (one - 1);
    } while (rest >= reach && one - rest >= reach);
    if (2 * rest > one || (2 * rest == one && at[-1] % 2 == 1))
        at[-1]++;
    return text;
}

/* Both give the same text, but trials take ten times as long. */
static struct number_text format_real(double value, bool single) {
    bool is_plain = fabs(value) >= 1e-4 && fabs(value) < (single ? 1e6 : 1e15);
    return is_plain ? format_in_fixed_point(value, single) : format_by_trial(value, single);
}

static int64_t integer_at(enum dtype dtype, const void *elements, size_t index) {
    if (dtype == DTYPE_BOOL)
        return ((const uint8_t *)elements)[index];
    if (dtype == DTYPE_INT32)
        return ((const int32_t *)elements)[index];
    return ((const int64_t *)elements)[index];
}

struct number_text number_format(enum dtype dtype, const void *elements, size_t index) {
    if (dtype == DTYPE_FLOAT32)
        return format_real(((const float *)elements)[index], true);
    if (dtype == DTYPE_FLOAT64)
        return format_real(((const double *)elements)[index], false);
    struct number_text text;
    snprintf(text.string, sizeof text.string, "%" PRId64, integer_at(dtype, elements, index));
    return text;
}
