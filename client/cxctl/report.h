/* Prints results: as JSON for scripts, and as tables for people. */
#pragma once

#include "client/cxctl/json.h"
#include "client/formats/format.h"

/* It may change the reply. */
typedef void printer(json_t *reply);
printer print_json, print_all_arrays, print_own_arrays, print_jobs, print_counters;

/* Prints the connection's last reply, unless `status` is a failure. */
enum outcome print_reply(const struct session *session, cx_status status, printer *print);

/* Its dtype and shape, and then either its elements or its size. */
void print_array_json(const struct host_array *array, bool with_elements);
