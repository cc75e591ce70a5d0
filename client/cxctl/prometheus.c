/* Prints a reply to `status` in Prometheus's text exposition format, version 0.0.4. */
#include "client/cxctl/prometheus.h"

#include <inttypes.h>

enum scope { DAEMON, DEVICE, USER };

/* A name that ends with _total is a counter's. A key that ends with _ns is given in seconds. */
static const struct metric {
    enum scope scope;
    const char *key, *name, *help;
} metrics[] = {
    {DAEMON, "uptime_ns", "uptime_seconds", "Time since the daemon started."},
    {DAEMON, "connections", "connections", "Open connections of all users."},
    {DAEMON, "arrays", "arrays", "Arrays of all users."},
    {DAEMON, "requests", "requests_total", "Requests received."},
    {DAEMON, "errors", "errors_total", "Requests refused."},
    {DAEMON, "interrupted_arrays", "interrupted_arrays", "Arrays with a write that was cut short."},
    {DAEMON, "lost_arrays", "lost_arrays", "Arrays that did not come back after a restart."},
    {DAEMON, "damaged_files", "damaged_files", "State files that could not be loaded."},
    {DAEMON, "stored_descriptors", "stored_descriptors", "Descriptors kept by the supervisor."},
    {DAEMON, "cache_hits", "cache_hits_total", "Texts that were found compiled."},
    {DAEMON, "cache_misses", "cache_misses_total", "Texts that had to be compiled."},
    {DAEMON, "cache_bytes", "cache_bytes", "Memory of compiled texts."},
    {DEVICE, "memory", "device_limit_bytes", "The cap on memory in use."},
    {DEVICE, "bytes_used", "device_used_bytes", "Memory of arrays, plans and running requests."},
    {DEVICE, "bytes_mapped", "device_mapped_bytes", "Memory taken from the device."},
    {DEVICE, "plans", "device_plans", "Index plans kept."},
    {DEVICE, "plan_bytes", "device_plan_bytes", "Memory of index plans."},
    {DEVICE, "plan_hits", "device_plan_hits_total", "Scatters and gathers that used a plan."},
    {DEVICE, "mappings", "device_mappings_total", "Times that memory was taken from the device."},
    {DEVICE, "queued", "device_queued_requests", "Requests waiting or running."},
    {DEVICE, "jobs", "device_jobs_total", "Jobs run."},
    {DEVICE, "completions", "device_completions_total",
     "Waits for the device, which small jobs share."},
    {DEVICE, "batches", "device_batches_total", "Batches of small scatters."},
    {DEVICE, "batched_requests", "device_batched_requests_total", "Requests run in batches."},
    {DEVICE, "busy_ns", "device_busy_seconds_total", "Time with work in flight."},
    {DEVICE, "uploaded_bytes", "device_uploaded_bytes_total", "Data sent to the device."},
    {DEVICE, "downloaded_bytes", "device_downloaded_bytes_total", "Data fetched from the device."},
    {USER, "connections", "user_connections", "A user's open connections."},
    {USER, "arrays", "user_arrays", "A user's arrays."},
    {USER, "bytes", "user_used_bytes", "Memory that counts in a user's quota."},
    {USER, "requests", "user_requests_total", "A user's requests."},
    {USER, "device_ns", "user_device_seconds_total", "Device time of a user's requests."},
};

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* The format has no escape for other control characters, which could steer a terminal. */
static void print_label_value(const char *value) {
    for (const unsigned char *at = (const unsigned char *)value; *at; at++) {
        bool upper_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0; /* U+0080 to U+009F */
        if (*at == '\\' || *at == '"' || *at == '\n')
            printf("\\%c", *at == '\n' ? 'n' : *at);
        else
            putchar(*at < ' ' || *at == 0x7f || upper_control ? '?' : *at);
        at += upper_control;
    }
}

static void print_sample(const struct metric *metric, const json_t *subject) {
    enum { NANOSECONDS = 1000 * 1000 * 1000 };
    if (!json_object_get(subject, metric->key))
        return;
    printf("cxd_%s", metric->name);
    if (metric->scope != DAEMON) {
        fputs(metric->scope == DEVICE ? "{device=\"" : "{user=\"", stdout);
        print_label_value(text_at(subject, "name"));
        if (metric->scope == USER)
            printf("\",uid=\"%" PRId64, integer_at(subject, "uid"));
        fputs("\"}", stdout);
    }
    int64_t value = integer_at(subject, metric->key);
    if (ends_with(metric->key, "_ns"))
        printf(" %" PRId64 ".%09" PRId64 "\n", value / NANOSECONDS, value % NANOSECONDS);
    else
        printf(" %" PRId64 "\n", value);
}

void print_prometheus(json_t *reply) {
    for (size_t i = 0; i < sizeof metrics / sizeof *metrics; i++) {
        const struct metric *metric = &metrics[i];
        if (metric->scope == DAEMON && !json_object_get(reply, metric->key))
            continue;
        printf("# HELP cxd_%s %s\n# TYPE cxd_%s %s\n", metric->name, metric->help, metric->name,
               ends_with(metric->name, "_total") ? "counter" : "gauge");
        if (metric->scope == DAEMON) {
            print_sample(metric, reply);
            continue;
        }
        json_t *subjects = json_object_get(reply, metric->scope == DEVICE ? "devices" : "users");
        for (size_t n = 0; n < json_array_size(subjects); n++)
            print_sample(metric, json_array_get(subjects, n));
    }
}
