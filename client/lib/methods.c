/* The calls that are one request each. */
#include "client/lib/request.h"
#include "client/lib/tensor.h"

static cx_status call(cx_connection *connection, struct request request) {
    return connection_conclude(connection,
                               connection_ready(connection) && request_call(connection, &request));
}

cx_status cx_alloc(cx_connection *connection, const char *name, int rank, const int64_t *shape,
                   const cx_field *options, unsigned flags) {
    struct shape checked;
    if (!connection_ready(connection) || !shape_from(rank, shape, &checked, &connection->error))
        return connection_conclude(connection, false);
    return call(connection, (struct request){
                                .method = "alloc",
                                .writes = true,
                                .shape = &checked,
                                .fields = CX_FIELDS(cx_text("name", name)),
                                .options = options,
                                .flags = flags,
                                .allowed_flags = CX_REPLACE,
                            });
}

static cx_status put(cx_connection *connection, const char *name, cx_field data,
                     const cx_field *options, unsigned flags) {
    return call(connection, (struct request){
                                .method = "put",
                                .writes = true,
                                .fields = CX_FIELDS(cx_text("name", name), data),
                                .options = options,
                                .flags = flags,
                                .allowed_flags = CX_REPLACE | CX_STORAGE,
                            });
}

cx_status cx_put(cx_connection *connection, const char *name, const cx_array *array,
                 const cx_field *options, unsigned flags) {
    return put(connection, name, cx_data("data", array ? *array : (cx_array){0}), options, flags);
}

cx_status cx_put_tensor(cx_connection *connection, const char *name, const void *tensor,
                        const cx_field *options, unsigned flags) {
    return put(connection, name, cx_tensor("data", tensor), options, flags);
}

cx_status cx_scatter(cx_connection *connection, const char *op, const char *target,
                     const char *values, const cx_field *arguments, unsigned flags) {
    const cx_field *fields =
        CX_FIELDS(cx_text("op", op), cx_text("target", target), cx_text("values", values));
    return call(connection, (struct request){
                                .method = "scatter",
                                .writes = true,
                                .fields = fields,
                                .arguments = arguments,
                                .flags = flags,
                                .allowed_flags = BOUNDS_FLAGS | CX_REPRODUCIBLE,
                            });
}

cx_status cx_eval(cx_connection *connection, const char *text, const cx_field *arguments,
                  unsigned flags) {
    return call(connection, (struct request){
                                .method = "eval",
                                .writes = true,
                                .stepwise = text && strpbrk(text, ";\r\n"),
                                .fields = CX_FIELDS(cx_text("text", text)),
                                .arguments = arguments,
                                .flags = flags,
                                .allowed_flags = BOUNDS_FLAGS | CX_REPRODUCIBLE,
                            });
}

cx_status cx_convert(cx_connection *connection, const char *name, const cx_field *options,
                     unsigned flags) {
    return call(connection, (struct request){
                                .method = "convert",
                                .writes = true,
                                .fields = CX_FIELDS(cx_text("name", name)),
                                .options = options,
                                .flags = flags,
                            });
}

cx_status cx_free(cx_connection *connection, const char *name, unsigned flags) {
    return call(connection, (struct request){
                                .method = "free",
                                .writes = true,
                                .fields = CX_FIELDS(cx_text("name", name)),
                                .flags = flags,
                            });
}

cx_status cx_share(cx_connection *connection, const char *name, const char *access,
                   const cx_field *grantee, unsigned flags) {
    const cx_field *fields = CX_FIELDS(cx_text("name", name), cx_text("access", access));
    return call(connection, (struct request){
                                .method = "share",
                                .writes = true,
                                .fields = fields,
                                .options = grantee,
                                .flags = flags,
                            });
}

cx_status cx_checkpoint(cx_connection *connection, const char *name, unsigned flags) {
    const cx_field *named = CX_FIELDS(cx_text("name", name));
    return call(connection, (struct request){
                                .method = "checkpoint",
                                .writes = true,
                                .fields = name ? named : NULL,
                                .flags = flags,
                            });
}

cx_status cx_checkpoint_set(cx_connection *connection, const char *const *names, size_t count,
                            unsigned flags) {
    static const char *const none[1];
    return call(connection, (struct request){
                                .method = "checkpoint",
                                .writes = true,
                                .names = names ? names : none,
                                .name_count = names ? count : 0,
                                .flags = flags,
                            });
}

cx_status cx_accept(cx_connection *connection, const char *name, unsigned flags) {
    return call(connection, (struct request){
                                .method = "accept",
                                .writes = true,
                                .fields = CX_FIELDS(cx_text("name", name)),
                                .flags = flags,
                                .allowed_flags = CX_RESTORE,
                            });
}

cx_status cx_interrupt(cx_connection *connection, const char *name, unsigned flags) {
    return call(connection, (struct request){
                                .method = "interrupt",
                                .writes = true,
                                .fields = CX_FIELDS(cx_text("name", name)),
                                .flags = flags,
                            });
}

cx_status cx_explain(cx_connection *connection, const char *method, const cx_field *fields,
                     const cx_field *arguments, unsigned flags) {
    return call(connection,
                (struct request){
                    .method = "explain",
                    .fields = CX_FIELDS(cx_text("method", method)),
                    .options = fields,
                    .arguments = arguments,
                    .flags = flags,
                    .allowed_flags = BOUNDS_FLAGS | CX_REPRODUCIBLE | CX_REPLACE | CX_STORAGE,
                });
}

cx_status cx_sync(cx_connection *connection) {
    return call(connection, (struct request){.method = "sync"});
}

cx_status cx_hello(cx_connection *connection) {
    return call(connection, (struct request){.method = "hello"});
}

cx_status cx_functions(cx_connection *connection) {
    return call(connection, (struct request){.method = "functions"});
}

cx_status cx_describe(cx_connection *connection, const char *name) {
    const cx_field *fields = CX_FIELDS(cx_text("name", name));
    return call(connection, (struct request){.method = "describe", .fields = fields});
}

cx_status cx_list(cx_connection *connection, unsigned flags) {
    return call(connection,
                (struct request){.method = "list", .flags = flags, .allowed_flags = CX_ALL});
}

cx_status cx_counters(cx_connection *connection) {
    return call(connection, (struct request){.method = "status"});
}

cx_status cx_trace(cx_connection *connection, bool enable) {
    const cx_field *fields = CX_FIELDS(cx_bool("enable", enable));
    return call(connection, (struct request){.method = "trace", .fields = fields});
}
