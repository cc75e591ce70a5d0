/* A rank that makes whatever call of libcxmpi a test tells it to: see tests/system/ranks.py.
 *
 * It connects to the socket FOLDER/RANK. An order is [call, texts, integers, fields], and its
 * answer is [status, message, integers, dtype, bytes]. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cxmpi.h>
#include <dlpack/dlpack.h>
#include <msgpack.h>

enum { MAX_ITEMS = 40, PLANS = 8, READ_BYTES = 1 << 20 };

struct order {
    const char *call, *texts[MAX_ITEMS];
    int64_t integers[MAX_ITEMS]; /* the first is the flags */
    int integer_count;
    cx_field fields[MAX_ITEMS];
    msgpack_zone *zone;
};

struct answer {
    int64_t integers[MAX_ITEMS];
    int integer_count;
    cx_array array;
};

static cx_connection *connection;
static cx_mpi *group;
static cx_mpi_plan *plans[PLANS];

/* Aligned, and followed by a NUL. */
static void *copy_of(msgpack_zone *zone, const char *bytes, size_t size) {
    char *copy = calloc(size + 1, 1);
    if (!copy || !msgpack_zone_push_finalizer(zone, free, copy))
        abort();
    return size ? memcpy(copy, bytes, size) : copy;
}

static const char *text_of(msgpack_zone *zone, msgpack_object object) {
    return object.type == MSGPACK_OBJECT_NIL
               ? NULL
               : copy_of(zone, object.via.str.ptr, object.via.str.size);
}

static int read_integers(msgpack_object list, int64_t *integers) {
    for (uint32_t n = 0; n < list.via.array.size; n++)
        integers[n] = list.via.array.ptr[n].via.i64;
    return (int)list.via.array.size;
}

static cx_field float64_tensor(msgpack_zone *zone, const char *name, cx_array array) {
    DLTensor tensor = {.data = (void *)array.data,
                       .device = {kDLCPU, 0},
                       .ndim = array.rank,
                       .dtype = {kDLFloat, 64, 1},
                       .shape = (int64_t *)array.shape};
    return cx_tensor(name, copy_of(zone, (const char *)&tensor, sizeof tensor));
}

/* A complex number is [re, im], and an array is [dtype, shape, bytes]. One named `tensor` is passed
 * as that. */
static cx_field field_of(msgpack_zone *zone, const char *name, msgpack_object value) {
    if (value.type == MSGPACK_OBJECT_STR)
        return cx_text(name, text_of(zone, value));
    if (value.type == MSGPACK_OBJECT_BOOLEAN)
        return cx_bool(name, value.via.boolean);
    if (value.type == MSGPACK_OBJECT_FLOAT64)
        return cx_real(name, value.via.f64);
    if (value.type != MSGPACK_OBJECT_ARRAY)
        return cx_integer(name, value.via.i64);
    const msgpack_object *parts = value.via.array.ptr;
    if (value.via.array.size == 2)
        return cx_complex(name, parts[0].via.f64, parts[1].via.f64);
    int64_t shape[MAX_ITEMS] = {0};
    int rank = read_integers(parts[1], shape);
    cx_array array = {
        text_of(zone, parts[0]), rank, copy_of(zone, (const char *)shape, sizeof shape),
        copy_of(zone, parts[2].via.bin.ptr, parts[2].via.bin.size), parts[2].via.bin.size};
    return strcmp(name, "tensor") == 0 ? float64_tensor(zone, name, array) : cx_data(name, array);
}

static struct order order_of(msgpack_zone *zone, const msgpack_object *parts) {
    struct order order = {.call = text_of(zone, parts[0]), .zone = zone};
    for (uint32_t n = 0; n < parts[1].via.array.size; n++)
        order.texts[n] = text_of(zone, parts[1].via.array.ptr[n]);
    order.integer_count = read_integers(parts[2], order.integers);
    for (uint32_t n = 0; n < parts[3].via.map.size; n++) {
        msgpack_object_kv pair = parts[3].via.map.ptr[n];
        order.fields[n] = field_of(zone, text_of(zone, pair.key), pair.val);
    }
    return order;
}

static void close_all(void) {
    cx_mpi_close(group);
    cx_close(connection);
    group = NULL;
    connection = NULL;
    memset(plans, 0, sizeof plans);
}

/* Ranks of one colour form a group, in the order of their keys. */
static cx_status open_group(const struct order *order) {
    MPI_Comm communicator;
    close_all();
    MPI_Comm_split(MPI_COMM_WORLD, (int)order->integers[1], (int)order->integers[2], &communicator);
    cx_connect(order->texts[0], &connection);
    cx_status status = cx_mpi_open(communicator, connection, order->fields, &group);
    MPI_Comm_free(&communicator);
    return status;
}

/* Asks for the size first, as a caller does who does not know it. */
static cx_status read_result(const struct order *order, struct answer *answer) {
    __typeof__(cx_mpi_sum) *read = strcmp(order->call, "sum") == 0 ? cx_mpi_sum : cx_mpi_fetch;
    unsigned flags = (unsigned)order->integers[0];
    cx_array *array = &answer->array;
    cx_status status = read(group, order->texts[0], order->fields, flags, NULL, 0, array);
    if (status == CX_LIMIT) {
        void *memory = msgpack_zone_malloc(order->zone, array->bytes);
        status = read(group, order->texts[0], order->fields, flags, memory, array->bytes, array);
    }
    while (answer->integer_count < array->rank) {
        answer->integers[answer->integer_count] = array->shape[answer->integer_count];
        answer->integer_count++;
    }
    return status;
}

static cx_status obey(const struct order *order, struct answer *answer) {
    const char *call = order->call, *const *texts = order->texts;
    const cx_field *fields = order->fields;
    const int64_t *integers = order->integers;
    unsigned flags = (unsigned)integers[0];
    cx_mpi_plan **plan = &plans[(uint64_t)integers[1] % PLANS];
    int64_t *out = answer->integers;
    if (strcmp(call, "open") == 0)
        return open_group(order);
    if (strcmp(call, "fetch") == 0 || strcmp(call, "sum") == 0)
        return read_result(order, answer);
    if (strcmp(call, "alloc") == 0)
        return cx_mpi_alloc(group, texts[0], order->integer_count - 2, integers + 2, integers[1],
                            fields, flags);
    if (strcmp(call, "put") == 0)
        return cx_mpi_put(group, texts[0], &fields[0].value.array, fields + 1, flags);
    if (strcmp(call, "free") == 0)
        return cx_mpi_free(group, texts[0], flags);
    if (strcmp(call, "eval") == 0)
        return cx_mpi_eval(group, texts[0], fields, flags);
    if (strcmp(call, "local_eval") == 0)
        return cx_mpi_agree(group, cx_eval(connection, texts[0], fields, flags));
    if (strcmp(call, "reconnect") == 0)
        return cx_mpi_agree(group,
                            cx_reconnect(connection) == CX_DISCONNECTED ? CX_DISCONNECTED : CX_OK);
    if (strcmp(call, "scatter") == 0)
        return cx_mpi_scatter(group, texts[0], texts[1], texts[2], fields, flags);
    if (strcmp(call, "gather") == 0)
        return cx_mpi_gather(group, texts[0], texts[1], fields, flags);
    if (strcmp(call, "plan_scatter") == 0)
        return cx_mpi_plan_scatter(group, *plan, texts[0], texts[1], texts[2], fields, flags);
    if (strcmp(call, "plan_gather") == 0)
        return cx_mpi_plan_gather(group, *plan, texts[0], texts[1], flags);
    if (strcmp(call, "plan_create") == 0) {
        cx_mpi_plan_free(*plan);
        return cx_mpi_plan_create(group, texts[0], fields, flags, plan);
    }
    if (strcmp(call, "locate") == 0) {
        answer->integer_count = 3;
        return cx_mpi_locate(group, texts[0], &out[0], &out[1], &out[2]);
    }
    if (strcmp(call, "unwaited_eval") == 0)
        return cx_eval(connection, texts[0], fields, CX_NO_WAIT);
    if (strcmp(call, "close") == 0)
        close_all();
    else if (strcmp(call, "counter") == 0)
        out[answer->integer_count++] = cx_mpi_counter(group, texts[0]);
    else if (strcmp(call, "pid") == 0)
        out[answer->integer_count++] = getpid();
    else
        abort();
    return CX_OK;
}

static void pack_text(msgpack_packer *packer, const char *text) {
    msgpack_pack_str_with_body(packer, text, strlen(text));
}

static int write_bytes(void *file, const char *bytes, size_t size) {
    return size == 0 || fwrite(bytes, size, 1, file) == 1 ? 0 : -1;
}

static void reply(FILE *file, cx_status status, const struct answer *answer) {
    msgpack_packer packer = {file, write_bytes};
    const cx_array *array = &answer->array;
    msgpack_pack_array(&packer, 5);
    pack_text(&packer, cx_status_name(status));
    pack_text(&packer, status == CX_OK ? "" : cx_mpi_error(group));
    msgpack_pack_array(&packer, (size_t)answer->integer_count);
    for (int n = 0; n < answer->integer_count; n++)
        msgpack_pack_int64(&packer, answer->integers[n]);
    pack_text(&packer, array->dtype ? array->dtype : "");
    msgpack_pack_bin_with_body(&packer, array->data, array->data ? array->bytes : 0);
    fflush(file);
}

static void serve(FILE *file) {
    msgpack_unpacker unpacker;
    msgpack_unpacked message;
    msgpack_unpacker_init(&unpacker, READ_BYTES);
    msgpack_unpacked_init(&message);
    ssize_t received;
    while (msgpack_unpacker_reserve_buffer(&unpacker, READ_BYTES) &&
           (received = read(fileno(file), msgpack_unpacker_buffer(&unpacker), READ_BYTES)) > 0) {
        msgpack_unpacker_buffer_consumed(&unpacker, (size_t)received);
        while (msgpack_unpacker_next(&unpacker, &message) == MSGPACK_UNPACK_SUCCESS) {
            struct order order = order_of(message.zone, message.data.via.array.ptr);
            struct answer answer = {0};
            cx_status status = obey(&order, &answer);
            reply(file, status, &answer);
        }
    }
    msgpack_unpacked_destroy(&message);
    msgpack_unpacker_destroy(&unpacker);
}

int main(int count, char **words) {
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%d", words[1], rank);
    int descriptor = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(descriptor, (struct sockaddr *)&address, sizeof address) != 0)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    FILE *file = fdopen(descriptor, "w");
    serve(file);
    fclose(file);
    close_all();
    MPI_Finalize();
    return EXIT_SUCCESS;
}
