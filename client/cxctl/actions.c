/* Turns each command into calls of libcxclient. */
#include "client/cxctl/actions.h"

#include "client/cxctl/arguments.h"
#include "client/cxctl/explanation.h"
#include "client/cxctl/prometheus.h"
#include "client/cxctl/save.h"
#include "client/cxctl/values.h"
#include "proto/float16.h"
#include "proto/options.h"

/* What a command's options and arguments come to. */
struct prepared {
    cx_field options[OPTION_COUNT + 1];
    unsigned flags;
    struct arguments arguments;
};

static enum outcome gather_options(const struct session *session, const char *const *given,
                                   cx_field *fields) {
    static const enum option texts[] = {OPTION_DTYPE, OPTION_ORDER, OPTION_LAYOUT, OPTION_DEVICE,
                                        OPTION_INTO};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        if (given[texts[i]])
            *fields++ = cx_text(option_table[texts[i]].name, given[texts[i]]);
    }
    if (given[OPTION_DURABLE] && given[OPTION_NO_DURABLE])
        return complain(session, WRONG_USAGE, "give --durable or --no-durable, not both");
    if (given[OPTION_DURABLE] || given[OPTION_NO_DURABLE])
        *fields++ = cx_bool("durable", given[OPTION_DURABLE] != NULL);
    if (given[OPTION_PAD]) {
        int64_t pad;
        if (!parse_integer(given[OPTION_PAD], &pad))
            return complain(session, WRONG_USAGE, "--pad needs an integer, not %s",
                            quote(text_of(given[OPTION_PAD])).string);
        *fields++ = cx_integer("pad", pad);
    }
    *fields = cx_end();
    return DONE;
}

static enum outcome gather_flags(const struct session *session, const struct invocation *invocation,
                                 unsigned *flags) {
    static const unsigned bounds_flags[BOUNDS_COUNT] = {
        [BOUNDS_DROP] = CX_DROP, [BOUNDS_CLIP] = CX_CLIP, [BOUNDS_WRAP] = CX_WRAP};
    const char *const *given = invocation->options;
    int bounds = BOUNDS_RAISE;
    enum outcome outcome = parse_choice(session, invocation, OPTION_BOUNDS, &bounds);
    *flags = bounds_flags[bounds] | (given[OPTION_REPLACE] ? CX_REPLACE : 0) |
             (given[OPTION_REPRODUCIBLE] ? CX_REPRODUCIBLE : 0) |
             (given[OPTION_STORAGE] ? CX_STORAGE : 0) | (given[OPTION_RESTORE] ? CX_RESTORE : 0);
    return outcome;
}

/* Demands a daemon only once the command line has proved right. The operands from `first_argument`
 * on are an expression's arguments; if there are any, release them whatever the outcome. */
static enum outcome prepare(struct session *session, const struct invocation *invocation,
                            int first_argument, struct prepared *prepared) {
    enum outcome outcome =
        arguments_parse(session, invocation, first_argument, &prepared->arguments);
    if (outcome == DONE)
        outcome = gather_options(session, invocation->options, prepared->options);
    if (outcome == DONE)
        outcome = gather_flags(session, invocation, &prepared->flags);
    return outcome == DONE ? session_begin_request(session) : outcome;
}

static enum outcome finish(const struct session *session, const struct invocation *invocation,
                           cx_status status) {
    if (invocation->options[OPTION_JSON])
        return print_reply(session, status, print_json);
    return session_check(session, status);
}

/* `operands` are the request's own fields. */
static enum outcome explain(const struct session *session, const struct invocation *invocation,
                            const struct prepared *prepared, const cx_field *operands,
                            const cx_field *options) {
    static const enum option switches[] = {OPTION_TIME, OPTION_SOURCE, OPTION_ASSEMBLY};
    const char *const *given = invocation->options;
    cx_field fields[OPTION_COUNT], *end = fields;
    while (operands->name)
        *end++ = *operands++;
    while (options && options->name)
        *end++ = *options++;
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++)
        *end++ = cx_bool(option_table[switches[i]].name, given[switches[i]]);
    if (given[OPTION_ARCH])
        *end++ = cx_text("arch", given[OPTION_ARCH]);
    *end = cx_end();
    return print_reply(session,
                       cx_explain(session->connection, invocation->command->name, fields,
                                  prepared->arguments.fields, prepared->flags),
                       given[OPTION_JSON] ? print_json : print_explanation);
}

/* With arguments, --dtype describes their files and is no option of the request. */
static enum outcome explain_with(struct session *session, const struct invocation *invocation,
                                 int first_argument, const cx_field *operands) {
    struct prepared prepared;
    enum outcome outcome = prepare(session, invocation, first_argument, &prepared);
    if (outcome == DONE)
        outcome = explain(session, invocation, &prepared, operands,
                          takes_arguments(invocation->command) ? NULL : prepared.options);
    arguments_release(session, &prepared.arguments);
    return outcome;
}

enum outcome run_alloc(struct session *session, const struct invocation *invocation) {
    struct shape shape;
    struct prepared prepared;
    enum outcome outcome = parse_shape(session, invocation->operands[1], &shape);
    if (outcome == DONE)
        outcome = prepare(session, invocation, 2, &prepared);
    if (outcome != DONE)
        return outcome;
    return finish(session, invocation,
                  cx_alloc(session->connection, invocation->operands[0], shape.rank, shape.extent,
                           prepared.options, prepared.flags));
}

enum outcome run_put(struct session *session, const struct invocation *invocation) {
    struct loaded_array array;
    enum outcome outcome = load_described(session, invocation, invocation->operands[1],
                                          invocation->options[OPTION_FORMAT], &array);
    if (outcome != DONE)
        return outcome;
    struct prepared prepared;
    cx_array data = array_to_send(&array);
    /* A raw file's dtype has done its work, and may be one that is widened. */
    struct invocation rest = *invocation;
    if (array.format == &raw_format)
        rest.options[OPTION_DTYPE] = NULL;
    outcome = check_described(session, invocation, INPUT_OPTIONS, &array, 1);
    if (outcome == DONE)
        outcome = prepare(session, &rest, 2, &prepared);
    if (outcome == DONE && invocation->is_explained)
        outcome =
            explain(session, invocation, &prepared,
                    CX_FIELDS(cx_text("name", invocation->operands[0]), cx_data("data", data)),
                    prepared.options);
    else if (outcome == DONE)
        outcome = finish(session, invocation,
                         cx_put(session->connection, invocation->operands[0], &data,
                                prepared.options, prepared.flags));
    unload_array(session, &array);
    return outcome;
}

/* Stored bytes have a layout and padding that no file format knows, so they go as plain numbers. */
static struct host_array array_received(const cx_array *result, bool stored) {
    struct host_array array = {.shape.rank = result->rank, .elements = result->data};
    struct error never;
    dtype_parse(text_of(result->dtype), &array.dtype, &never);
    memcpy(array.shape.extent, result->shape, (size_t)result->rank * sizeof *result->shape);
    if (!stored)
        return array;
    if (!dtype_is_half(array.dtype))
        array.dtype = dtype_part(array.dtype);
    array.shape = (struct shape){1, {(int64_t)(result->bytes / dtype_size(array.dtype))}};
    return array;
}

/* Turns a vector in half precision into its parts as float32, and returns them to be freed. */
static float *widen_parts(struct host_array *array) {
    const uint16_t *halves = array->elements;
    int64_t count = 2 * array->shape.extent[0];
    float *parts = calloc((size_t)count + 1, sizeof *parts);
    for (int64_t i = 0; parts && i < count; i++)
        parts[i] = widen_half(halves[i], array->dtype == DTYPE_BCOMPLEX32);
    *array = (struct host_array){DTYPE_FLOAT32, {1, {count}}, parts};
    return parts;
}

static enum outcome deliver(const struct session *session, const struct invocation *invocation,
                            const struct destination *destination, const cx_array *result) {
    struct host_array array = array_received(result, invocation->options[OPTION_STORAGE]);
    bool json = invocation->options[OPTION_JSON];
    bool printed = is_standard(destination->path);
    float *widened = NULL;
    if (dtype_is_half(array.dtype) && destination->format != &raw_format &&
        !(widened = widen_parts(&array)))
        return complain(session, REFUSED, "no memory to widen the array");
    enum outcome outcome = json && printed ? DONE : save_array(session, destination, &array);
    if (outcome == DONE && json)
        print_array_json(&array, printed);
    free(widened);
    return outcome;
}

static enum outcome find_destination(const struct session *session,
                                     const struct invocation *invocation,
                                     struct destination *destination) {
    const char *path = destination->path;
    const char *format_name = invocation->options[OPTION_FORMAT];
    if (format_name && invocation->options[OPTION_JSON] && is_standard(path))
        return complain(session, WRONG_USAGE, "--json and --format both want standard output");
    const struct format *format;
    int view = VIEW_USUAL;
    enum outcome outcome = choose_format(session, path, format_name, &text_format, &format);
    if (outcome == DONE)
        outcome = parse_choice(session, invocation, OPTION_VIEW, &view);
    if (outcome == DONE && view != VIEW_USUAL && format != &png_format)
        return complain(session, WRONG_USAGE, "--view is for a picture: give a FILE such as a.png");
    *destination = (struct destination){path, format, view};
    return outcome;
}

enum outcome run_fetch(struct session *session, const struct invocation *invocation) {
    bool has_file = invocation->operand_count > 1 && !is_argument(invocation->operands[1]);
    if (invocation->is_explained)
        return explain_with(session, invocation, 1 + has_file,
                            CX_FIELDS(cx_text("expr", invocation->operands[0])));
    struct destination destination = {.path = has_file ? invocation->operands[1] : "-"};
    enum outcome outcome = find_destination(session, invocation, &destination);
    if (outcome != DONE)
        return outcome;
    struct prepared prepared;
    cx_array result;
    outcome = prepare(session, invocation, 1 + has_file, &prepared);
    if (outcome == DONE)
        outcome =
            session_check(session, cx_fetch(session->connection, invocation->operands[0],
                                            prepared.arguments.fields, prepared.flags, &result));
    arguments_release(session, &prepared.arguments);
    return outcome == DONE ? deliver(session, invocation, &destination, &result) : outcome;
}

typedef cx_status sender(cx_connection *connection, char **operands,
                         const struct prepared *prepared);

/* For a command whose own operands, a fixed number of them, go to the daemon as they are. */
static enum outcome pass_on(struct session *session, const struct invocation *invocation,
                            sender *send) {
    struct prepared prepared;
    enum outcome outcome =
        prepare(session, invocation, invocation->command->fewest_operands, &prepared);
    if (outcome == DONE)
        outcome =
            finish(session, invocation, send(session->connection, invocation->operands, &prepared));
    arguments_release(session, &prepared.arguments);
    return outcome;
}

static cx_status send_scatter(cx_connection *connection, char **operands,
                              const struct prepared *prepared) {
    return cx_scatter(connection, operands[0], operands[1], operands[2], prepared->arguments.fields,
                      prepared->flags);
}

enum outcome run_scatter(struct session *session, const struct invocation *invocation) {
    char **operands = invocation->operands;
    if (invocation->is_explained)
        return explain_with(session, invocation, 3,
                            CX_FIELDS(cx_text("op", operands[0]), cx_text("target", operands[1]),
                                      cx_text("values", operands[2])));
    return pass_on(session, invocation, send_scatter);
}

static cx_status send_eval(cx_connection *connection, char **operands,
                           const struct prepared *prepared) {
    return cx_eval(connection, operands[0], prepared->arguments.fields, prepared->flags);
}

enum outcome run_eval(struct session *session, const struct invocation *invocation) {
    if (invocation->is_explained)
        return explain_with(session, invocation, 1,
                            CX_FIELDS(cx_text("text", invocation->operands[0])));
    return pass_on(session, invocation, send_eval);
}

static cx_status send_convert(cx_connection *connection, char **operands,
                              const struct prepared *prepared) {
    return cx_convert(connection, operands[0], prepared->options, prepared->flags);
}

enum outcome run_convert(struct session *session, const struct invocation *invocation) {
    if (invocation->is_explained)
        return explain_with(session, invocation, 1,
                            CX_FIELDS(cx_text("name", invocation->operands[0])));
    return pass_on(session, invocation, send_convert);
}

static cx_status send_accept(cx_connection *connection, char **operands,
                             const struct prepared *prepared) {
    return cx_accept(connection, operands[0], prepared->flags);
}

enum outcome run_accept(struct session *session, const struct invocation *invocation) {
    return pass_on(session, invocation, send_accept);
}

enum outcome run_checkpoint(struct session *session, const struct invocation *invocation) {
    enum outcome outcome = session_begin_request(session);
    if (outcome != DONE)
        return outcome;
    size_t count = (size_t)invocation->operand_count;
    const char *const *names = (const char *const *)invocation->operands;
    return finish(session, invocation,
                  count > 1 ? cx_checkpoint_set(session->connection, names, count, 0)
                            : cx_checkpoint(session->connection, count ? *names : NULL, 0));
}

/* As rm does, it goes on past a name that is refused. */
enum outcome run_free(struct session *session, const struct invocation *invocation) {
    enum outcome outcome = session_connect(session);
    for (int i = 0; outcome != NO_DAEMON && i < invocation->operand_count; i++) {
        session_begin_request(session);
        enum outcome freed =
            session_check(session, cx_free(session->connection, invocation->operands[i], 0));
        outcome = freed == DONE ? outcome : freed;
    }
    return outcome == DONE ? finish(session, invocation, CX_OK) : outcome;
}

enum outcome run_share(struct session *session, const struct invocation *invocation) {
    const char *const *given = invocation->options;
    if (!given[OPTION_USER] == !given[OPTION_GROUP])
        return complain(session, WRONG_USAGE, "share needs either --user or --group");
    if (!!given[OPTION_READ] + !!given[OPTION_WRITE] + !!given[OPTION_REVOKE] > 1)
        return complain(session, WRONG_USAGE, "give only one of --read, --write and --revoke");
    enum outcome outcome = session_begin_request(session);
    if (outcome != DONE)
        return outcome;
    enum option whom = given[OPTION_USER] ? OPTION_USER : OPTION_GROUP;
    const char *access = given[OPTION_REVOKE] ? "none" : given[OPTION_WRITE] ? "write" : "read";
    return finish(session, invocation,
                  cx_share(session->connection, invocation->operands[0], access,
                           CX_FIELDS(cx_text(option_table[whom].name, given[whom])), 0));
}

enum outcome run_jobs(struct session *session, const struct invocation *invocation) {
    enum outcome outcome = session_connect(session);
    if (outcome != DONE)
        return outcome;
    return print_reply(session, cx_jobs(session->connection),
                       invocation->options[OPTION_JSON] ? print_json : print_jobs);
}

enum outcome run_cancel(struct session *session, const struct invocation *invocation) {
    int64_t id;
    if (!parse_integer(invocation->operands[0], &id) || id < 0)
        return complain(session, WRONG_USAGE, "%s is not an id, as 'cxctl jobs' shows them",
                        quote(text_of(invocation->operands[0])).string);
    enum outcome outcome = session_connect(session);
    if (outcome != DONE)
        return outcome;
    cx_status status =
        cx_cancel(session->connection, id, invocation->options[OPTION_FORCE] ? CX_FORCE : 0);
    if (status == CX_OK && !cx_node_integer(cx_node_get(cx_reply(session->connection), "ended")))
        return complain(session, REFUSED,
                        "job %s is writing in place, so it runs to its end; --force ends it, and "
                        "leaves its targets interrupted",
                        invocation->operands[0]);
    return finish(session, invocation, status);
}

enum outcome run_list(struct session *session, const struct invocation *invocation) {
    bool all = invocation->options[OPTION_ALL];
    printer *table = all ? print_all_arrays : print_own_arrays;
    enum outcome outcome = session_connect(session);
    if (outcome != DONE)
        return outcome;
    return print_reply(session, cx_list(session->connection, all ? CX_ALL : 0),
                       invocation->options[OPTION_JSON] ? print_json : table);
}

enum outcome run_status(struct session *session, const struct invocation *invocation) {
    bool json = invocation->options[OPTION_JSON],
         prometheus = invocation->options[OPTION_PROMETHEUS];
    if (json && prometheus)
        return complain(session, WRONG_USAGE, "give only one of --json and --prometheus");
    enum outcome outcome = session_connect(session);
    if (outcome != DONE)
        return outcome;
    return print_reply(session, cx_counters(session->connection),
                       json         ? print_json
                       : prometheus ? print_prometheus
                                    : print_counters);
}
