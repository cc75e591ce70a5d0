/* Asks for the daemon's counters at intervals, and shows them. */
#include "client/cxctl/top.h"

#include <poll.h>
#include <stdlib.h>

#include "client/cxctl/clock.h"
#include "client/cxctl/overview.h"
#include "client/cxctl/report.h"
#include "client/cxctl/screen.h"
#include "client/cxctl/values.h"

/* A long list is costly for the daemon, so it is asked for less often. */
enum { ARRAYS_LISTED_A_FRAME = 5000 };

struct top {
    struct session *session;
    double interval;
    int64_t count;
    bool json, on_screen;
    json_t *status, *arrays;
    size_t frames_until_list;
};

static enum outcome read_options(struct top *top, const char *const *given) {
    if (given[OPTION_FRAMES] &&
        (!parse_integer(given[OPTION_FRAMES], &top->count) || top->count < 1))
        return complain(top->session, WRONG_USAGE, "--count needs a whole number above 0, not %s",
                        quote(text_of(given[OPTION_FRAMES])).string);
    return parse_seconds(top->session, "interval", given[OPTION_INTERVAL], &top->interval);
}

static cx_status ask(struct top *top) {
    cx_connection *connection = top->session->connection;
    if (!top->json && top->frames_until_list-- == 0) {
        cx_status status = cx_list(connection, 0);
        if (status != CX_OK)
            return status;
        json_decref(top->arrays);
        top->arrays = largest_arrays(cx_reply(connection));
        top->frames_until_list = cx_node_count(cx_reply(connection)) / ARRAYS_LISTED_A_FRAME;
    }
    return cx_counters(connection);
}

/* A message would vanish with the screen. */
static void leave_screen(struct top *top) {
    if (top->on_screen)
        screen_close();
    top->on_screen = false;
}

static enum outcome write_frame(struct top *top, FILE *file) {
    cx_status status = ask(top);
    if (status != CX_OK)
        leave_screen(top);
    if (top->json)
        return print_reply(top->session, status, print_json);
    json_t *before = top->status;
    enum outcome outcome = reply_json(top->session, status, &top->status);
    if (outcome == DONE)
        write_overview(file, top->status, before, top->arrays);
    json_decref(before);
    return outcome;
}

static enum outcome print_frames(struct top *top) {
    for (;;) {
        enum outcome outcome = write_frame(top, stdout);
        if (outcome == DONE)
            outcome = session_flush(top->session);
        if (outcome != DONE || --top->count == 0)
            return outcome;
        poll(NULL, 0, (int)(top->interval * 1000));
        if (!top->json)
            putchar('\n');
    }
}

static enum outcome show_frame(struct top *top, bool *wanted) {
    char *frame = NULL;
    size_t length;
    FILE *file = open_memstream(&frame, &length);
    enum outcome outcome = file ? write_frame(top, file) : DONE;
    if (!file || fclose(file) != 0 || !frame) {
        leave_screen(top);
        outcome = complain(top->session, REFUSED, "no memory for a frame");
    }
    *wanted = outcome == DONE && screen_show(frame, now_seconds() + top->interval);
    free(frame);
    return outcome;
}

static enum outcome show_frames(struct top *top) {
    enum outcome outcome = DONE;
    screen_open();
    top->on_screen = true;
    for (bool wanted = true; wanted;)
        outcome = show_frame(top, &wanted);
    leave_screen(top);
    return outcome;
}

/* Counted frames are printed even to a terminal, so that they stay to be read. */
enum outcome run_top(struct session *session, const struct invocation *invocation) {
    const char *const *given = invocation->options;
    struct top top = {session, .interval = 1, .count = INT64_MAX, .json = given[OPTION_JSON]};
    enum outcome outcome = read_options(&top, given);
    if (outcome == DONE)
        outcome = session_connect(session);
    if (outcome != DONE)
        return outcome;
    bool live = !top.json && !given[OPTION_FRAMES] && screen_is_usable();
    outcome = live ? show_frames(&top) : print_frames(&top);
    json_decref(top.status);
    json_decref(top.arrays);
    return outcome;
}
