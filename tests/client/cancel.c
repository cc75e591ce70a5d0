/* Waits that cx_on_wait ends, while the test's own daemon, whose pid is the argument, is stopped.
 */
#include <signal.h>
#include <stdlib.h>

#include "tests/client/checks.h"

enum { LARGE = 1 << 16 };

static pid_t daemon_pid;
static int64_t elements[LARGE];

static bool give_up(void *context) {
    ++*(int *)context;
    return false;
}

static int refusals;

static void stop_daemon(cx_connection *cx) {
    refusals = 0;
    cx_on_wait(cx, give_up, &refusals);
    assert_int_equal(kill(daemon_pid, SIGSTOP), 0);
}

static void resume_daemon(cx_connection *cx) {
    cx_on_wait(cx, NULL, NULL);
    assert_int_equal(kill(daemon_pid, SIGCONT), 0);
}

static int set_up(void **state) {
    return cx_connect(NULL, (cx_connection **)state) || cx_eval(*state, "_a = 0", NULL, 0);
}

static int tear_down(void **state) {
    resume_daemon(*state);
    return cx_close(*state);
}

static void a_cancelled_request_runs_and_one_behind_it_is_never_sent(void **state) {
    cx_connection *cx = *state;
    stop_daemon(cx);
    assert_done(cx, cx_free(cx, "missing", CX_NO_WAIT));
    assert_status(cx, cx_eval(cx, "_a += 1", NULL, 0), CX_CANCELLED, "may still take effect");
    assert_status(cx, cx_eval(cx, "_a += 10", NULL, 0), CX_CANCELLED, "");
    assert_int_equal(refusals, 2);
    resume_daemon(cx);
    assert_status(cx, cx_sync(cx), CX_NOT_FOUND, "write 1 of those not waited for");
    assert_int_equal(fetch_integer(cx, "_a"), 1);
}

static void a_message_that_was_half_sent_is_finished(void **state) {
    cx_connection *cx = *state;
    const cx_field *arguments = CX_FIELDS(cx_data("v", VECTOR("int64", elements, 15000)));
    int64_t writes = 1;
    stop_daemon(cx);
    while (cx_eval(cx, "_a += v[-1] + 1", arguments, CX_NO_WAIT) == CX_OK)
        writes++;
    assert_int_equal(refusals, 1);
    resume_daemon(cx);
    assert_int_equal(fetch_integer(cx, "_a"), writes);
}

static int64_t charged_bytes(cx_connection *cx) {
    assert_done(cx, cx_counters(cx));
    return cx_node_integer(cx_node_get(cx_node_at(cx_node_get(cx_reply(cx), "users"), 0), "bytes"));
}

static void a_cancelled_attach_leaves_no_charge(void **state) {
    cx_connection *cx = *state;
    int64_t before = charged_bytes(cx);
    stop_daemon(cx);
    assert_status(cx, cx_put(cx, "_b", &VECTOR("int64", elements, LARGE), NULL, 0), CX_CANCELLED,
                  "");
    resume_daemon(cx);
    assert_int_equal(charged_bytes(cx), before);
    assert_done(cx, cx_put(cx, "_b", &VECTOR("int64", elements, LARGE), NULL, 0));
}

static void closing_does_not_outwait_the_caller(void **state) {
    cx_connection *cx;
    assert_int_equal(cx_connect(NULL, &cx), CX_OK);
    stop_daemon(cx);
    assert_done(cx, cx_eval(cx, "_b = 1", NULL, CX_NO_WAIT));
    assert_int_equal(cx_close(cx), CX_UNCONFIRMED);
    resume_daemon(*state);
}

static bool cancel_once_begun(void *cx) {
    bool ended = false;
    if (cx_progress(cx) <= 0)
        return true;
    assert_int_equal(cx_cancel_own(cx, 0, &ended), CX_OK);
    assert_true(ended);
    return true;
}

static void a_long_request_is_cancelled_with_those_behind_it(void **state) {
    cx_connection *cx = *state;
    assert_true(cx_progress(cx) < 0);
    assert_done(cx, cx_eval(cx, "_x = arange(1000000) / 3; _s = 7.5", NULL, 0));
    cx_on_wait(cx, cancel_once_begun, cx);
    assert_done(cx, cx_eval(cx, "_s = sum(cos(_x[:, None] * _x))", NULL, CX_NO_WAIT));
    assert_status(cx, cx_eval(cx, "_a += 1", NULL, 0), CX_ABORTED, "this call failed too");
    cx_on_wait(cx, NULL, NULL);
    assert_int_equal(fetch_integer(cx, "_a + 2 * (_s == 7.5)"), 2);
    assert_done(cx, cx_jobs(cx));
    assert_int_equal(cx_node_count(cx_reply(cx)), 0);
    assert_status(cx, cx_cancel(cx, 1, CX_FORCE), CX_NOT_FOUND, "no job 1");
}

int main(int count, char **words) {
    daemon_pid = count == 2 ? (pid_t)strtol(words[1], NULL, 10) : 0;
    const struct CMUnitTest tests[] = {
        TEST(a_cancelled_request_runs_and_one_behind_it_is_never_sent),
        TEST(a_message_that_was_half_sent_is_finished),
        TEST(a_cancelled_attach_leaves_no_charge),
        TEST(closing_does_not_outwait_the_caller),
        TEST(a_long_request_is_cancelled_with_those_behind_it),
    };
    return daemon_pid > 1 ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_FAILURE;
}
