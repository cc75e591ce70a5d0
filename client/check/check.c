/* The command of `cxd --check`: describes each device, and compares its results with the host's. */
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/include/cxclient.h"

enum { COUNT = 1 << 16, BINS = 1000, SIDE = 64 };

typedef double complex number;

static cx_connection *connection;
static const cx_field *storage; /* the device and the dtype that are being checked */
static number values[COUNT];    /* small and whole, so that sums are exact in any order */
static int64_t indices[COUNT];

static void draw_operands(void) {
    uint64_t state = 1;
    for (int i = 0; i < COUNT; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        values[i] = (int)(state >> 60) - 8 + ((int)(state >> 56 & 15) - 8) * I;
        indices[i] = (int64_t)(state >> 32 & 0xFFFFFF) % BINS;
    }
}

static bool put(const char *name, int rank, const int64_t *shape, const number *data) {
    size_t bytes = (size_t)(rank == 1 ? shape[0] : shape[0] * shape[1]) * sizeof *data;
    return cx_put(connection, name, &(cx_array){"complex128", rank, shape, data, bytes}, storage,
                  CX_REPLACE) == CX_OK;
}

static bool eval(const char *text) {
    return cx_eval(connection, text, NULL, 0) == CX_OK;
}

static bool scatter(const char *op, bool adds, int count, number *expected) {
    for (int i = 0; i < COUNT; i++)
        expected[indices[i]] = values[i] + (adds ? expected[indices[i]] : 0);
    cx_array where = {"int64", 1, (int64_t[]){COUNT}, indices, sizeof indices};
    return put("a", 1, where.shape, values) &&
           cx_alloc(connection, "result", 1, (int64_t[]){count}, storage, CX_REPLACE) == CX_OK &&
           cx_scatter(connection, op, "result[i]", "a", CX_FIELDS(cx_data("i", where)), 0) == CX_OK;
}

/* Each of these computes `result` on the device and `expected` here, of `count` elements. */

static bool scatter_add(int count, number *expected) {
    return scatter("add", true, count, expected);
}

static bool scatter_set(int count, number *expected) {
    return scatter("set", false, count, expected);
}

static bool transform(int count, number *expected) {
    for (int k = 0; k < count; k++) {
        for (int j = 0; j < count; j++)
            expected[k] += values[j] * cexp(-2 * M_PI * I * (j * k % count) / count);
    }
    return put("a", 1, (int64_t[]){count}, values) && eval("result = fft(a)");
}

static bool multiply(int count, number *expected) {
    for (int at = 0; at < count; at++) {
        for (int k = 0; k < SIDE; k++)
            expected[at] += values[at - at % SIDE + k] * values[count + k * SIDE + at % SIDE];
    }
    const int64_t shape[] = {SIDE, SIDE};
    return put("a", 2, shape, values) && put("b", 2, shape, values + count) &&
           eval("result = a @ b");
}

/* A GPU has our own kernel for the first FFT, and its maker's library for the second. */
static const struct check {
    const char *name;
    bool (*compute)(int count, number *expected);
    int count;
    bool is_exact;
} checks[] = {
    {"scatter add", scatter_add, BINS, true}, {"scatter set", scatter_set, BINS, true},
    {"FFT of 4096", transform, 4096, false},  {"FFT of 1000", transform, 1000, false},
    {"product", multiply, SIDE *SIDE, true},
};

static const struct precision {
    const char *dtype;
    double tolerance;
} precisions[] = {{"complex128", 1e-13}, {"complex64", 1e-5}};

/* In the Euclidean norm. NaN if the result has one, or the wrong size. */
static double relative_error(const cx_array *result, const number *expected, int count) {
    bool is_single = result->bytes == (size_t)count * sizeof(float complex);
    double error = 0, norm = 0;
    if (!is_single && result->bytes != (size_t)count * sizeof(number))
        return NAN;
    for (int i = 0; i < count; i++) {
        number found = is_single ? ((const float complex *)result->data)[i]
                                 : ((const number *)result->data)[i];
        error = hypot(error, cabs(found - expected[i]));
        norm = hypot(norm, cabs(expected[i]));
    }
    return error / norm;
}

static bool run_check(const struct check *check, const struct precision *precision) {
    number expected[SIDE * SIDE] = {0};
    cx_array result;
    printf("  %-12s %-11s", check->name, precision->dtype);
    fflush(stdout); /* to show where a driver hangs */
    if (!check->compute(check->count, expected) ||
        cx_fetch(connection, "result", NULL, 0, &result) != CX_OK) {
        printf("FAILED: %s\n", cx_error(connection));
        return false;
    }
    double error = relative_error(&result, expected, check->count);
    bool is_right = error <= (check->is_exact ? 0 : precision->tolerance);
    if (is_right)
        puts("ok");
    else
        printf("WRONG, by %.2g of the norm\n", error);
    return is_right;
}

static bool run_checks(const char *device, const struct precision *precision) {
    bool passed = true;
    const cx_field options[] = {cx_text("device", device), cx_text("dtype", precision->dtype),
                                cx_end()};
    storage = options;
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
        passed &= run_check(&checks[i], precision);
        cx_free(connection, "result", 0);
    }
    storage = NULL;
    return passed;
}

static void describe(const cx_node *device) {
    static const char *const keys[] = {"arch", "driver", "compiler", "features"};
    printf("\n%s: %s, %lld MiB\n", cx_node_text(cx_node_get(device, "name")),
           cx_node_text(cx_node_get(device, "model")),
           (long long)cx_node_integer(cx_node_get(device, "memory")) >> 20);
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const char *text = cx_node_text(cx_node_get(device, keys[i]));
        if (text)
            printf("  %-12s %s\n", keys[i], text);
    }
    printf("  %-12s %s\n", "exports",
           cx_node_integer(cx_node_get(device, "exports")) ? "yes" : "no");
}

static bool check_devices(const cx_node *devices) {
    bool passed = true;
    for (size_t i = 0; i < cx_node_count(devices); i++) {
        const cx_node *device = cx_node_at(devices, i);
        describe(device);
        for (size_t k = 0; k < sizeof precisions / sizeof *precisions; k++)
            passed &= run_checks(cx_node_text(cx_node_get(device, "name")), &precisions[k]);
    }
    return passed;
}

int main(void) {
    cx_connection *asker = NULL; /* whose reply lasts while the other works */
    bool passed = false;
    puts("cxd " CXD_VERSION);
    draw_operands();
    if (cx_connect(NULL, &asker) != CX_OK || cx_hello(asker) != CX_OK)
        printf("FAILED: %s\n", cx_error(asker));
    else if (cx_connect(NULL, &connection) != CX_OK)
        printf("FAILED: %s\n", cx_error(connection));
    else
        passed = check_devices(cx_node_get(cx_reply(asker), "devices"));
    cx_close(connection);
    cx_close(asker);
    puts(passed ? "\nAll results are right." : "\nThe check has failed.");
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
