/* A client that sends small requests as fast as it can, for service/clients.py.
 *
 * It warms up, prints a line, and starts when its standard input ends. Then it prints how many
 * requests it sent in all and while timed, when the timing began and ended, the median and the
 * 99th percentile of a request in seconds, and the last reply's strategy. */
#include <complex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <cxclient.h>

enum {
    UPDATES = 64,
    POOL_REQUESTS = 2048,
    WARMING_REQUESTS = 256,
    MAX_CONNECTIONS = 1000,
    MAX_SAMPLES = 1 << 21,
    STREAMED_AT_ONCE = 64,
};

static struct operands {
    int64_t indices[UPDATES];
    double complex values[UPDATES];
} pool[POOL_REQUESTS];

static cx_connection *connections[MAX_CONNECTIONS];
static long connection_count, sent;
static double samples[MAX_SAMPLES];

static void fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

static void must(cx_connection *connection, cx_status status) {
    if (status != CX_OK)
        fail(cx_error(connection));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static cx_status add(cx_connection *connection, unsigned flags) {
    static const int64_t shape[] = {UPDATES};
    const struct operands *next = &pool[sent % POOL_REQUESTS];
    cx_array indices = {"int64", 1, shape, next->indices, sizeof next->indices};
    cx_array values = {"complex128", 1, shape, next->values, sizeof next->values};
    return cx_scatter(connection, "add", "target[i]", "v",
                      CX_FIELDS(cx_data("i", indices), cx_data("v", values)), flags);
}

static cx_status add_streamed(cx_connection *connection) {
    return add(connection, CX_NO_WAIT);
}

static cx_status add_awaited(cx_connection *connection) {
    return add(connection, 0);
}

static cx_status increment(cx_connection *connection) {
    return cx_eval(connection, "target[:64] += 1", NULL, 0);
}

static const struct mode {
    const char *name;
    cx_status (*request)(cx_connection *connection);
    int per_sample;
} modes[] = {
    {"streamed", add_streamed, STREAMED_AT_ONCE},
    {"awaited", add_awaited, 1},
    {"unbatched", increment, 1},
    {"empty", cx_sync, 1},
};

static const struct mode *find_mode(const char *name) {
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(modes[i].name, name) == 0)
            return &modes[i];
    }
    return NULL;
}

/* The connections take turns. Returns the one that was used. */
static cx_connection *send_next(const struct mode *mode) {
    cx_connection *connection = connections[sent % connection_count];
    must(connection, mode->request(connection));
    sent++;
    return connection;
}

static void sync_all(void) {
    for (long i = 0; i < connection_count; i++)
        must(connections[i], cx_sync(connections[i]));
}

static int compare_samples(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

static void measure(const struct mode *mode, double seconds, long most) {
    long warming = sent, count = 0;
    cx_connection *last;
    double start = now(), latest = start;
    do {
        int i = 0;
        do
            last = send_next(mode);
        while (++i < mode->per_sample);
        double earlier = latest;
        latest = now();
        samples[count++] = (latest - earlier) / mode->per_sample;
    } while (latest - start < seconds && sent - warming < most && count < MAX_SAMPLES);

    char strategy[32];
    const char *named = cx_node_text(cx_node_get(cx_reply(last), "strategy"));
    snprintf(strategy, sizeof strategy, "%s", named ? named : "-");
    if (mode->request == add_streamed)
        sync_all();
    double end = now();
    qsort(samples, (size_t)count, sizeof *samples, compare_samples);
    printf("%ld %ld %.9f %.9f %.9f %.9f %s\n", sent, sent - warming, start, end, samples[count / 2],
           samples[count * 99 / 100], strategy);
}

static void read_pool(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fread(pool, sizeof pool, 1, file) != 1)
        fail("the pool of operands cannot be read");
    fclose(file);
}

int main(int count, char **words) {
    const struct mode *mode = count == 7 ? find_mode(words[3]) : NULL;
    connection_count = mode ? strtol(words[4], NULL, 10) : 0;
    if (connection_count < 1 || connection_count > MAX_CONNECTIONS)
        fail("usage: bench_client SOCKET POOL MODE CONNECTIONS SECONDS MAX_REQUESTS");
    read_pool(words[2]);
    for (long i = 0; i < connection_count; i++) {
        cx_status status = cx_connect(words[1], &connections[i]);
        must(connections[i], status);
        must(connections[i], cx_batch_begin(connections[i]));
    }
    while (sent < WARMING_REQUESTS + connection_count)
        send_next(mode);
    sync_all();
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {
    }
    measure(mode, strtod(words[5], NULL), strtol(words[6], NULL, 10));
    for (long i = 0; i < connection_count; i++)
        cx_close(connections[i]);
    return EXIT_SUCCESS;
}
