/* A tour of libcxmpi: all ranks drop samples on one sharded grid and read them back, and each step
 * is checked on the host. Run it as `mpirun -n 4 cxd -- cxd-mpi-demo`. */
#include <complex.h>
#include <stdio.h>
#include <stdlib.h>

#include <cxmpi.h>

enum { SIDE = 1000, PATCH = 200, SAMPLES = 400000 };

static cx_connection *connection;
static cx_mpi *group;
static int rank, ranks;

static int64_t rows[SAMPLES], columns[SAMPLES];
static double complex values[SAMPLES], fetched[SIDE * SIDE], expected[SIDE * SIDE];

static void leave(int status) {
    cx_mpi_close(group);
    cx_close(connection);
    MPI_Finalize();
    exit(status);
}

/* Every rank gets the same status, so all leave together. */
static void must(cx_status status) {
    if (status != CX_OK && rank == 0)
        fprintf(stderr, "cxd-mpi-demo: %s\n", cx_mpi_error(group));
    if (status != CX_OK)
        leave(EXIT_FAILURE);
}

static void report(const char *step, bool correct) {
    static int64_t reported_bytes;
    int64_t bytes = cx_mpi_counter(group, "bytes_sent");
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &correct, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
    if (rank == 0)
        printf("  %-48s %5.2f bytes sent a sample   %s\n", step,
               (double)(bytes - reported_bytes) / SAMPLES / ranks, correct ? "correct" : "WRONG");
    reported_bytes = bytes;
    if (!correct)
        leave(EXIT_FAILURE);
}

/* They crowd on a patch of each shard. Whole numbers add up exactly in any order. */
static void make_samples(int of_rank) {
    uint64_t state = (uint64_t)of_rank;
    for (int n = 0; n < SAMPLES; n++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        rows[n] = (int64_t)(state >> 40) % PATCH * (SIDE / PATCH);
        columns[n] = (int64_t)(state >> 20) % PATCH;
        values[n] = (int)(n % 7) + of_rank * I;
    }
}

static void expect_scatter(bool sets) {
    for (int sender = 0; sender < ranks; sender++) {
        make_samples(sender);
        for (int n = 0; n < SAMPLES; n++) {
            double complex *cell = &expected[rows[n] * SIDE + columns[n]];
            *cell = sets ? values[n] : *cell + values[n];
        }
    }
    make_samples(rank);
}

static bool block_is_expected(void) {
    int64_t first, count;
    cx_array block;
    must(cx_mpi_locate(group, "grid", &first, &count, NULL));
    must(cx_mpi_fetch(group, "grid", NULL, 0, fetched, sizeof fetched, &block));
    bool correct = block.shape[0] == count;
    for (int64_t n = 0; n < count * SIDE; n++)
        correct = correct && fetched[n] == expected[first * SIDE + n];
    return correct;
}

static bool samples_are_expected(void) {
    must(cx_mpi_fetch(group, "seen", NULL, 0, fetched, sizeof fetched, NULL));
    bool correct = true;
    for (int n = 0; n < SAMPLES; n++)
        correct = correct && fetched[n] == expected[rows[n] * SIDE + columns[n]];
    return correct;
}

static bool sum_is_expected(void) {
    double complex sum, expected_sum = 0;
    must(cx_mpi_sum(group, "grid", NULL, 0, &sum, sizeof sum, NULL));
    for (int n = 0; n < SIDE * SIDE; n++)
        expected_sum += expected[n];
    return sum == expected_sum;
}

static void tour(void) {
    const int64_t count = SAMPLES;
    const cx_field *samples =
        CX_FIELDS(cx_data("y", (cx_array){"int64", 1, &count, rows, sizeof rows}),
                  cx_data("x", (cx_array){"int64", 1, &count, columns, sizeof columns}),
                  cx_data("v", (cx_array){"complex128", 1, &count, values, sizeof values}));
    must(cx_mpi_alloc(group, "grid", 2, (int64_t[]){SIDE, SIDE}, CX_MPI_EVEN, NULL, 0));

    expect_scatter(true);
    must(cx_mpi_scatter(group, "set", "grid[y, x]", "v", samples, 0));
    report("scatter set: the last rank's last sample wins", block_is_expected());

    expect_scatter(false);
    must(cx_mpi_scatter(group, "add", "grid[y, x]", "v", samples, 0));
    report("scatter add: every duplicate counts", block_is_expected());

    cx_mpi_plan *plan;
    must(cx_mpi_plan_create(group, "grid[y, x]", samples, 0, &plan));
    expect_scatter(false);
    must(cx_mpi_plan_scatter(group, plan, "add", "grid", "v", samples, 0));
    report("the same, making and using a plan", block_is_expected());

    must(cx_mpi_plan_gather(group, plan, "seen", "grid", 0));
    report("gather with that plan", samples_are_expected());

    must(cx_mpi_eval(group, "grid = 2 * conj(grid)", NULL, 0));
    for (int n = 0; n < SIDE * SIDE; n++)
        expected[n] = 2 * conj(expected[n]);
    report("eval, and a sum over all ranks", sum_is_expected());

    if (rank == ranks - 1)
        rows[SAMPLES - 1] = SIDE;
    bool refused = cx_mpi_scatter(group, "add", "grid[y, x]", "v", samples, 0) == CX_BOUNDS;
    if (rank == 0)
        printf("  (%s)\n", cx_mpi_error(group));
    bool untouched = block_is_expected();
    report("one rank's bad index changes nothing anywhere", refused && untouched);
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    /* If this fails on any rank, so does the next call on all. */
    cx_connect(NULL, &connection);
    must(cx_mpi_open(MPI_COMM_WORLD, connection, NULL, &group));
    if (rank == 0)
        printf("A grid of %d x %d over %d ranks, each with its own daemon and %d samples\n", SIDE,
               SIDE, ranks, SAMPLES);
    tour();
    leave(EXIT_SUCCESS);
}
