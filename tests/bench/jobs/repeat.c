/* Streams one request many times in a batch, and prints the median milliseconds that each took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <cxclient.h>

enum { MAX_RUNS = 1000 };

static cx_connection *connection;

static void must(cx_status status) {
    if (status == CX_OK)
        return;
    fprintf(stderr, "%s\n", cx_error(connection));
    exit(EXIT_FAILURE);
}

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* A text may use z, which is the imaginary unit. */
static cx_status send_request(char **words) {
    if (words[1])
        return cx_scatter(connection, words[0], words[1], words[2], NULL, CX_NO_WAIT);
    return cx_eval(connection, words[0], CX_FIELDS(cx_complex("z", 0, 1)), CX_NO_WAIT);
}

static int compare_times(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

int main(int count, char **words) {
    static double times[MAX_RUNS];
    long runs = count == 5 || count == 7 ? strtol(words[3], NULL, 10) : 0;
    if (runs < 1 || runs > MAX_RUNS) {
        fputs("usage: bench_repeat SOCKET STEPS RUNS (TEXT | OP TARGET VALUES)\n", stderr);
        return EXIT_FAILURE;
    }
    long steps = strtol(words[2], NULL, 10);
    must(cx_connect(words[1], &connection));
    for (long run = 0; run < runs; run++) {
        double start = now_ms();
        must(cx_batch_begin(connection));
        for (long step = 0; step < steps; step++)
            must(send_request(words + 4));
        must(cx_batch_end(connection));
        must(cx_sync(connection));
        times[run] = (now_ms() - start) / (double)steps;
    }
    qsort(times, (size_t)runs, sizeof *times, compare_times);
    printf("%.6f\n", times[runs / 2]);
    must(cx_close(connection));
    return EXIT_SUCCESS;
}
