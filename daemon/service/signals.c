/* The handlers only take note and wake the loop. */
#include "daemon/service/signals.h"

#include <signal.h>
#include <stdatomic.h>

static uv_async_t wake;
static void (*handle_signal)(int number);
static atomic_uint pending; /* a bit for each signal */
static atomic_bool is_open, leaves_keys;

static void take_note(int number, siginfo_t *information, void *context) {
    (void)context;
    bool is_key = information->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    if (!is_open || number == SIGPIPE || number == SIGXFSZ || (is_key && leaves_keys))
        return;
    int saved_errno = errno;
    pending |= 1U << number;
    uv_async_send(&wake);
    errno = saved_errno;
}

static void on_wake(uv_async_t *async) {
    (void)async;
    for (unsigned rest = atomic_exchange(&pending, 0); rest; rest &= rest - 1)
        handle_signal(__builtin_ctz(rest));
}

/* A signal that is caught, unlike one that is ignored, has its default action in the command. */
static void catch_signal(int number) {
    struct sigaction action = {.sa_sigaction = take_note, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(number, &action, NULL);
}

/* As under nohup. */
static bool is_ignored(int number) {
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

bool signals_open(uv_loop_t *loop, bool for_command, void (*handle)(int number),
                  struct error *error) {
    static const int passed_on[] = {SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    int status = uv_async_init(loop, &wake, on_wake);
    if (status < 0)
        return FAIL(error, ERROR_NO_MEMORY, "cannot catch signals: %s", uv_strerror(status));
    handle_signal = handle;
    is_open = true;
    catch_signal(SIGTERM);
    catch_signal(SIGINT);
    catch_signal(SIGPIPE);
    catch_signal(SIGXFSZ);
    if (!for_command) {
        catch_signal(SIGHUP);
        return true;
    }
    catch_signal(SIGCHLD);
    for (size_t i = 0; i < sizeof passed_on / sizeof *passed_on; i++) {
        if (!is_ignored(passed_on[i]))
            catch_signal(passed_on[i]);
    }
    return true;
}

void signals_leave_keys_to_command(void) {
    leaves_keys = true;
}

void signals_close(void) {
    if (atomic_exchange(&is_open, false))
        uv_close((uv_handle_t *)&wake, NULL);
}
