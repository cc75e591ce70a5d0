/* Opens and closes groups. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "client/mpi/call.h"

enum { DEFAULT_BUFFER_BYTES = 64 << 20, SMALLEST_BUFFER_BYTES = 16 << 10 };

static bool read_options(cx_mpi *group, const cx_field *options) {
    for (const cx_field *option = options; option && option->name; option++) {
        if (strcmp(option->name, "buffer_bytes") != 0)
            return REFUSE(group, CX_INVALID, "unknown option %s",
                          quote(text_of(option->name)).string);
        if (option->kind != CX_FIELD_INTEGER || option->value.integer < SMALLEST_BUFFER_BYTES)
            return REFUSE(group, CX_INVALID, "buffer_bytes must be an integer of at least %d",
                          SMALLEST_BUFFER_BYTES);
        group->buffer_bytes = (size_t)option->value.integer;
    }
    return true;
}

static bool check_communicator(cx_mpi *group, MPI_Comm communicator) {
    int initialized, finalized, joins_two_groups;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (!initialized || finalized)
        return REFUSE(group, CX_INVALID, "MPI is not running: call MPI_Init first");
    if (communicator == MPI_COMM_NULL)
        return REFUSE(group, CX_INVALID, "the communicator is MPI_COMM_NULL");
    MPI_Comm_test_inter(communicator, &joins_two_groups);
    return !joins_two_groups ||
           REFUSE(group, CX_UNSUPPORTED, "an intercommunicator needs MPI_Intercomm_merge first");
}

/* All ranks try to take one new name. Where two share a daemon, the second finds it taken. */
static void find_shared_daemons(cx_mpi *group) {
    uint64_t token = 0;
    char name[MAX_NAME_LENGTH];
    if (getentropy(&token, sizeof token) != 0)
        record_failure(group, CX_UNSUPPORTED, "the system gives no random numbers");
    MPI_Bcast(&token, 1, MPI_UINT64_T, 0, group->communicator);
    snprintf(name, sizeof name, "mpi_%016" PRIx64, token);
    cx_status status = cx_alloc(group->connection, name, 1, (int64_t[]){0}, NULL, 0);
    group->shares_daemon = status == CX_EXISTS;
    if (!group->shares_daemon)
        served(group, status);
    MPI_Allreduce(MPI_IN_PLACE, &group->shares_daemon, 1, MPI_C_BOOL, MPI_LOR, group->communicator);
    if (status == CX_OK)
        served(group, cx_free(group->connection, name, 0));
}

static void join(cx_mpi *group, MPI_Comm communicator, const cx_field *options) {
    MPI_Comm_dup(communicator, &group->communicator);
    /* A rank whose MPI has failed cannot tell the others, so only the job's end frees them. */
    MPI_Comm_set_errhandler(group->communicator, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(group->communicator, &group->rank);
    MPI_Comm_size(group->communicator, &group->size);
    if (given(group, group->connection, "the connection"))
        served(group, cx_sync(group->connection));
    read_options(group, options);
    digest_integer(group, (int64_t)group->buffer_bytes);
    if (agree(group))
        find_shared_daemons(group);
    if (!agree(group))
        MPI_Comm_free(&group->communicator);
}

cx_status cx_mpi_open(MPI_Comm communicator, cx_connection *connection, const cx_field *options,
                      cx_mpi **group) {
    cx_mpi opened = {.communicator = MPI_COMM_NULL,
                     .connection = connection,
                     .buffer_bytes = DEFAULT_BUFFER_BYTES};
    *group = malloc(sizeof **group);
    if (!*group)
        record_failure(&opened, CX_NO_MEMORY, "no memory on the host");
    if (check_communicator(&opened, communicator))
        join(&opened, communicator, options);
    opened.ended = opened.verdict_is_agreed = !going(&opened);
    if (*group)
        **group = opened;
    return opened.verdict.status;
}

void cx_mpi_close(cx_mpi *group) {
    if (!group)
        return;
    if (call_begin_without_daemon(group, __func__)) {
        group->closing = true;
        call_end(group);
    }
    while (group->plans)
        cx_mpi_plan_free(group->plans);
    if (group->buffer)
        cx_buffer_free(group->connection, group->buffer);
    if (group->communicator != MPI_COMM_NULL)
        MPI_Comm_free(&group->communicator);
    free(group->elementwise);
    free(group);
}

const char *cx_mpi_error(const cx_mpi *group) {
    return group ? group->verdict.message : "no memory for the group";
}

cx_status cx_mpi_agree(cx_mpi *group, cx_status status) {
    if (call_begin_without_daemon(group, __func__))
        served(group, status);
    return call_end(group);
}

int64_t cx_mpi_counter(const cx_mpi *group, const char *name) {
    if (!group || !name)
        return -1;
    return strcmp(name, "rounds") == 0       ? group->rounds
           : strcmp(name, "rows_sent") == 0  ? group->rows_sent
           : strcmp(name, "bytes_sent") == 0 ? group->bytes_sent
                                             : -1;
}
