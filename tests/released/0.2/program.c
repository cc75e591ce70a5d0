/* A user's program that calls every function that release 0.2 added. It needs a CPU daemon that has
 * a state folder and no arrays. */
#include <complex.h>
#include <cxclient.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cx_connection *cx;

static void expect(bool holds, const char *claim) {
    if (holds)
        return;
    fprintf(stderr, "not so: %s\n%s\n", claim, cx_error(cx));
    exit(1);
}

#define EXPECT(claim) expect(claim, #claim)
#define DO(call) expect((call) == CX_OK, #call)

/* It takes hours, so only a cancel ends it. */
static const char endless[] = "sum(sin(arange(10**12)))";

static bool fetches(const char *expression, double complex expected) {
    cx_array result;
    DO(cx_fetch(cx, expression, NULL, 0, &result));
    return result.bytes == 16 && *(const double complex *)result.data == expected;
}

/* The first element of a list whose `key` is that text. */
static const cx_node *find(const cx_node *list, const char *key, const char *text) {
    for (size_t i = 0; i < cx_node_count(list); i++) {
        const char *found = cx_node_text(cx_node_get(cx_node_at(list, i), key));
        if (found && strcmp(found, text) == 0)
            return cx_node_at(list, i);
    }
    return NULL;
}

static void compute(void) {
    DO(cx_functions(cx));
    EXPECT(cx_node_integer(cx_node_get(find(cx_reply(cx), "name", "einsum"), "is_function")));
    DO(cx_eval(cx, "a = zeros(3, complex); add.at(a[[2, 0, 2]], z); t = a * 2; b = t + 1; del t",
               CX_FIELDS(cx_complex("z", 0, 1)), CX_REPRODUCIBLE));
    EXPECT(fetches("a @ b", -10 + 3 * I));
}

static void save_together(void) {
    const char *const names[] = {"a", "b"};
    for (size_t i = 0; i < 2; i++)
        DO(cx_convert(cx, names[i], CX_FIELDS(cx_bool("durable", true)), 0));
    DO(cx_checkpoint_set(cx, names, 2, 0));
    EXPECT(cx_node_integer(cx_node_get(cx_reply(cx), "written")) == 2);
    DO(cx_eval(cx, "b *= 0", NULL, 0));
    DO(cx_interrupt(cx, "b", 0));
    EXPECT(cx_eval(cx, "b += 1", NULL, 0) == CX_INTERRUPTED);
    DO(cx_accept(cx, "b", CX_RESTORE));
    EXPECT(fetches("b[2]", 1 + 4 * I));
}

static bool cancel_own(void *ended) {
    double done = cx_progress(cx);
    EXPECT(done == -1 || (done >= 0 && done <= 1));
    if (done >= 0 && !*(bool *)ended)
        DO(cx_cancel_own(cx, 0, ended));
    return true;
}

static bool cancel_by_id(void *other) {
    DO(cx_jobs(other));
    const cx_node *job = find(cx_reply(other), "text", endless);
    if (job) {
        double done = cx_node_real(cx_node_get(job, "done"));
        EXPECT(done >= 0 && done < 1);
        cx_status status = cx_cancel(other, cx_node_integer(cx_node_get(job, "id")), CX_FORCE);
        EXPECT(status == CX_OK || status == CX_NOT_FOUND); /* an earlier call may have ended it */
    }
    return true;
}

static void cancel(void) {
    cx_array result;
    bool ended = false;
    cx_on_wait(cx, cancel_own, &ended);
    EXPECT(cx_fetch(cx, endless, NULL, 0, &result) == CX_ABORTED && ended);

    cx_connection *other;
    DO(cx_connect(NULL, &other));
    cx_on_wait(cx, cancel_by_id, other);
    EXPECT(strcmp(cx_status_name(cx_fetch(cx, endless, NULL, 0, &result)), "aborted") == 0);
    cx_on_wait(cx, NULL, NULL);
    DO(cx_close(other));
    EXPECT(fetches("a[2]", 2 * I));
}

int main(void) {
    DO(cx_connect(NULL, &cx));
    compute();
    save_together();
    cancel();
    return cx_close(cx);
}
