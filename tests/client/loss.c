/* Tests what libcxclient has sent, and what it says, when the daemon stops, dies or comes back.
 * Usage: client_loss CXD SOCKET. It starts daemons of its own on that socket. */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/client/checks.h"

static char *daemon_path, *socket_path;
static pid_t daemon_id;
static cx_connection *cx, *observer;

enum { TRIES = 30000, MICROSECONDS_A_TRY = 2000 };

static void start_daemon(void) {
    char *words[] = {daemon_path, "--socket", socket_path, "--device", "cpu", NULL};
    assert_int_equal(posix_spawn(&daemon_id, daemon_path, NULL, NULL, words, environ), 0);
    cx_close(observer);
    cx_status status = cx_connect(socket_path, &observer);
    for (int i = 0; status != CX_OK && i < TRIES; i++) {
        usleep(MICROSECONDS_A_TRY);
        status = cx_reconnect(observer);
    }
    assert_int_equal(status, CX_OK);
}

static void signal_daemon(int number) {
    assert_true(daemon_id > 0);
    kill(daemon_id, number);
    waitpid(daemon_id, NULL, WUNTRACED);
    if (number == SIGKILL)
        daemon_id = 0;
}

static int set_up(void **state) {
    (void)state;
    start_daemon();
    return cx_connect(socket_path, &cx) == CX_OK && cx_eval(cx, "n = 0", NULL, 0) == CX_OK ? 0 : -1;
}

static int tear_down(void **state) {
    (void)state;
    if (daemon_id > 0)
        signal_daemon(SIGKILL);
    cx_close(cx);
    cx_close(observer);
    cx = observer = NULL;
    return 0;
}

static void count_up(int times) {
    for (int i = 0; i < times; i++)
        assert_done(cx, cx_eval(cx, "n += 1", NULL, CX_NO_WAIT));
}

static void await_count(int64_t least) {
    for (int i = 0; fetch_integer(observer, "n") < least && i < TRIES; i++)
        usleep(MICROSECONDS_A_TRY);
    assert_true(fetch_integer(observer, "n") >= least);
}

static void sends_at_once_except_in_a_batch(void **state) {
    (void)state;
    count_up(1);
    await_count(1);
    assert_done(cx, cx_batch_begin(cx));
    assert_done(cx, cx_batch_begin(cx));
    count_up(10);
    assert_done(cx, cx_batch_end(cx));
    assert_int_equal(fetch_integer(observer, "n"), 1);
    assert_int_equal(fetch_integer(cx, "n"), 11);
    count_up(4000); /* of 21 bytes each, so one lot of 64 KiB goes */
    await_count(3000);
    assert_true(fetch_integer(observer, "n") < 4011);
    assert_done(cx, cx_batch_end(cx));
    await_count(4011);
}

static void close_finishes_a_batch(void **state) {
    (void)state;
    assert_done(cx, cx_batch_begin(cx));
    count_up(5);
    assert_int_equal(cx_close(cx), CX_OK);
    cx = NULL;
    assert_int_equal(fetch_integer(observer, "n"), 5);
}

static void close_reports_lost_writes(void **state) {
    (void)state;
    signal_daemon(SIGSTOP);
    count_up(3);
    signal_daemon(SIGKILL);
    assert_int_equal(cx_close(cx), CX_UNCONFIRMED);
    assert_int_equal(cx_close(observer), CX_OK);
    cx = observer = NULL;
}

static void reconnect_reports_lost_writes_and_replays_none(void **state) {
    (void)state;
    static int64_t large[20000] = {7};
    assert_done(cx, cx_put(cx, "a", &VECTOR("int64", large, 20000), NULL, 0));
    signal_daemon(SIGSTOP);
    count_up(3);
    signal_daemon(SIGKILL);
    assert_status(cx, cx_eval(cx, "n += 1", NULL, 0), CX_DISCONNECTED, "lost the connection");
    assert_status(cx, cx_list(cx, 0), CX_DISCONNECTED, "lost the connection");
    assert_status(cx, cx_reconnect(cx), CX_DISCONNECTED, socket_path);
    start_daemon();
    assert_done(observer, cx_eval(observer, "n = 100", NULL, 0));
    assert_status(cx, cx_reconnect(cx), CX_UNCONFIRMED, "4 writes");
    assert_int_equal(fetch_integer(cx, "n"), 100);
    assert_done(cx, cx_put(cx, "a", &VECTOR("int64", large, 20000), NULL, 0));
    assert_int_equal(fetch_integer(cx, "a[0]"), 7);
    assert_done(cx, cx_reconnect(cx));
}

static void frees_a_buffer_without_a_daemon(void **state) {
    (void)state;
    void *first, *second;
    assert_done(cx, cx_buffer_alloc(cx, 1, &first));
    assert_done(cx, cx_buffer_alloc(cx, 1, &second));
    signal_daemon(SIGKILL);
    assert_status(cx, cx_buffer_free(cx, first), CX_DISCONNECTED, "lost the connection");
    assert_status(cx, cx_buffer_free(cx, second), CX_DISCONNECTED, "lost the connection");
    start_daemon();
    assert_done(cx, cx_reconnect(cx));
    assert_status(cx, cx_buffer_free(cx, first), CX_INVALID, "not from");
    assert_status(cx, cx_buffer_free(cx, second), CX_INVALID, "not from");
}

/* Enough for the library to offer its mailboxes, and to use them. */
static void sync_often(void) {
    for (int i = 0; i < 100; i++)
        assert_done(cx, cx_sync(cx));
}

static void kill_daemon(int unused) {
    (void)unused;
    kill(daemon_id, SIGKILL);
}

static void a_long_spin_ends_with_the_daemon(void **state) {
    (void)state;
    setenv("CXD_SPIN_US", "1000000000", true);
    assert_done(cx, cx_reconnect(cx));
    unsetenv("CXD_SPIN_US");
    signal(SIGALRM, kill_daemon);
    sync_often();
    alarm(1);
    assert_status(cx, cx_eval(cx, "n = sum(sin(arange(2**39)))", NULL, 0), CX_DISCONNECTED,
                  "lost the connection");
}

static void a_limit_on_files_kills_no_client(void **state) {
    (void)state;
    struct rlimit usual;
    void *buffer;
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1024, usual.rlim_max});
    sync_often();
    assert_status(cx, cx_buffer_alloc(cx, 4096, &buffer), CX_NO_MEMORY, "ulimit -f");
    setrlimit(RLIMIT_FSIZE, &usual);
}

/* The daemon knows a repeated request by its bytes. Here a bare socket takes its place. */
static void repeats_a_frame_but_for_its_data(void **state) {
    (void)state;
    signal_daemon(SIGKILL);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", socket_path);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_true(unlink(socket_path) == 0 && bind(listener, (void *)&address, sizeof address) == 0 &&
                listen(listener, 1) == 0);
    assert_done(cx, cx_reconnect(cx));
    int peer = accept(listener, NULL, NULL);
    int64_t indices[2][64];
    char frames[2][1024] = {0};
    for (int i = 0; i < 2; i++) {
        memset(indices[i], 0x70 + i, sizeof indices[i]);
        const cx_field *arguments = CX_FIELDS(cx_data("i", VECTOR("int64", indices[i], 64)));
        assert_done(cx, cx_scatter(cx, "add", "a[i]", "1", arguments, CX_NO_WAIT | CX_WRAP));
        assert_true(read(peer, frames[i], sizeof frames[i]) > 0);
    }
    close(peer);
    close(listener);
    size_t differences = 0;
    for (size_t at = 0; at < sizeof frames[0]; at++)
        differences += frames[0][at] != frames[1][at];
    assert_int_equal(differences, sizeof indices[0]);
}

int main(int count, char **words) {
    if (count != 3)
        return 2;
    daemon_path = words[1];
    socket_path = words[2];
    signal(SIGPIPE, SIG_DFL); /* so that one would end the tests */
    const struct CMUnitTest tests[] = {
        TEST(sends_at_once_except_in_a_batch),
        TEST(close_finishes_a_batch),
        TEST(close_reports_lost_writes),
        TEST(reconnect_reports_lost_writes_and_replays_none),
        TEST(frees_a_buffer_without_a_daemon),
        TEST(repeats_a_frame_but_for_its_data),
        TEST(a_limit_on_files_kills_no_client),
        TEST(a_long_spin_ends_with_the_daemon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
