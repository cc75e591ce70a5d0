/* Prints the daemon's replies, with whatever counters and columns they have. */
#include "client/cxctl/report.h"

#include <ctype.h>
#include <inttypes.h>

#include "client/cxctl/columns.h"
#include "client/formats/number_text.h"

enum outcome print_reply(const struct session *session, cx_status status, printer *print) {
    json_t *reply;
    enum outcome outcome = reply_json(session, status, &reply);
    if (outcome == DONE)
        print(reply);
    json_decref(reply);
    return outcome;
}

void print_json(json_t *reply) {
    write_json(stdout, reply);
    putchar('\n');
}

void print_all_arrays(json_t *reply) {
    write_table(stdout, reply);
}

void print_own_arrays(json_t *reply) {
    json_object_del(json_array_get(reply, 0), "owner");
    write_table(stdout, reply);
}

void print_jobs(json_t *reply) {
    json_t *rows = json_array();
    for (size_t i = 0; i < json_array_size(reply); i++) {
        const json_t *job = json_array_get(reply, i);
        json_t *time =
            json_sprintf("%.1fs", json_number_value(json_object_get(job, "elapsed_ns")) / 1e9);
        json_t *done =
            json_sprintf("%.1f%%", 100 * json_number_value(json_object_get(job, "done")));
        json_t *text = json_sprintf("%s %s", text_at(job, "method"), text_at(job, "text"));
        json_array_append_new(rows, json_pack("{sOsOsOsososo}", "id", json_object_get(job, "id"),
                                              "user", json_object_get(job, "user"), "state",
                                              json_object_get(job, "state"), "time", time, "done",
                                              done, "request", text));
    }
    write_table(stdout, rows);
    json_decref(rows);
}

/* Devices are few and their counters many, so each device is a column. */
static void print_devices(const json_t *devices) {
    json_t *rows = json_array(), *first = json_array_get(devices, 0);
    for (void *at = json_object_iter(first); at; at = json_object_iter_next(first, at)) {
        const char *key = json_object_iter_key(at);
        if (strcmp(key, "name") == 0)
            continue;
        json_t *row = json_pack("{ss}", "device", key);
        for (size_t i = 0; i < json_array_size(devices); i++) {
            const json_t *device = json_array_get(devices, i);
            json_object_set(row, text_at(device, "name"), json_object_get(device, key));
        }
        json_array_append_new(rows, row);
    }
    write_table(stdout, rows);
    json_decref(rows);
}

void print_counters(json_t *reply) {
    enum { KEY_WIDTH = 18 };
    for (void *at = json_object_iter(reply); at; at = json_object_iter_next(reply, at)) {
        if (json_is_array(json_object_iter_value(at)))
            continue;
        int width = write_plain(stdout, json_object_iter_key(at));
        printf("%*s ", width < KEY_WIDTH ? KEY_WIDTH - width : 0, "");
        write_cell(stdout, json_object_iter_value(at));
        putchar('\n');
    }
    putchar('\n');
    print_devices(json_object_get(reply, "devices"));
    putchar('\n');
    write_table(stdout, json_object_get(reply, "users"));
}

/* JSON has no infinity and no NaN, so those are strings. */
static void print_number_json(enum dtype dtype, const void *elements, size_t index) {
    struct number_text text = number_format(dtype, elements, index);
    if (dtype == DTYPE_BOOL)
        fputs(text.string[0] == '0' ? "false" : "true", stdout);
    else if (isalpha((unsigned char)text.string[text.string[0] == '-']))
        printf("\"%s\"", text.string);
    else
        fputs(text.string, stdout);
}

static void print_element_json(const struct host_array *array, size_t index) {
    enum dtype part = dtype_part(array->dtype);
    if (part == array->dtype) {
        print_number_json(part, array->elements, index);
        return;
    }
    fputs("{\"re\": ", stdout);
    print_number_json(part, array->elements, 2 * index);
    fputs(", \"im\": ", stdout);
    print_number_json(part, array->elements, 2 * index + 1);
    putchar('}');
}

/* Streamed, since a tree of Jansson's would take many times the array's memory. */
void print_array_json(const struct host_array *array, bool with_elements) {
    printf("{\"dtype\": \"%s\", \"shape\": [", dtype_names[array->dtype]);
    for (int axis = 0; axis < array->shape.rank; axis++)
        printf("%s%" PRId64, axis ? ", " : "", array->shape.extent[axis]);
    if (!with_elements) {
        printf("], \"bytes\": %zu}\n", host_array_bytes(array));
        return;
    }
    fputs("], \"data\": [", stdout);
    size_t count = (size_t)shape_size(&array->shape);
    for (size_t i = 0; i < count && !ferror(stdout); i++) {
        fputs(i ? ", " : "", stdout);
        print_element_json(array, i);
    }
    puts("]}");
}
