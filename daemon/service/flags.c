/* Reads flags into settings. */
#include "daemon/service/flags.h"

#include <err.h>
#include <getopt.h>
#include <stdio.h>

#include "daemon/core/log.h"

static const char help[] =
    "Usage: cxd [OPTION]... [-- COMMAND...]\n"
    "Keeps arrays resident on this machine's GPUs and CPU, and computes on them for clients.\n"
    "\n"
    "  --socket PATH    where to listen; by default $XDG_RUNTIME_DIR/cxd.sock, or without\n"
    "                   that folder /run/cxd/cxd.sock\n"
    "  --device LIST    such as cuda:0,cpu; by default every GPU, then cpu\n"
    "  --memory SIZE    the cap for each device, such as 256M or 8G\n"
    "  --state-dir DIR  where durable arrays are kept\n"
    "  --set KEY=VALUE  socket, device, memory, text_cache, strategy, cpu_threads,\n"
    "                   module_dir, cache_dir, state_dir, fd_store, hang_seconds,\n"
    "                   owner_wait_seconds, stop_seconds, exact_memory, virtual_memory,\n"
    "                   user_memory, user_arrays or user_connections\n"
    "  --config FILE    lines of KEY = VALUE, which flags override; SIGHUP reloads its limits\n"
    "  --check          describe each device, and check its results; exit 1 if one is wrong\n"
    "  --help           print this\n"
    "  --version        print the release\n"
    "\n"
    "With a COMMAND, cxd serves a private socket, runs the command with CXD_SOCKET set,\n"
    "and exits with its status:\n"
    "  cxd -- cxctl fetch 'arange(4) * 1j'\n";

enum flag { FLAG_SETTING = 256, FLAG_SET, FLAG_CONFIG, FLAG_CHECK, FLAG_HELP, FLAG_VERSION };

static const struct option options[] = {
    {"socket", required_argument, NULL, FLAG_SETTING},
    {"device", required_argument, NULL, FLAG_SETTING},
    {"memory", required_argument, NULL, FLAG_SETTING},
    {"state-dir", required_argument, NULL, FLAG_SETTING},
    {"set", required_argument, NULL, FLAG_SET},
    {"config", required_argument, NULL, FLAG_CONFIG},
    {"check", no_argument, NULL, FLAG_CHECK},
    {"help", no_argument, NULL, FLAG_HELP},
    {"version", no_argument, NULL, FLAG_VERSION},
    {0},
};

static bool set_pair(struct settings *settings, const char *pair, struct error *error) {
    const char *equals = strchr(pair, '=');
    if (!equals)
        return FAIL(error, ERROR_INVALID, "--set takes KEY=VALUE, not %s",
                    quote(text_of(pair)).string);
    return settings_set(settings, (struct text){pair, (size_t)(equals - pair)}, equals + 1, error);
}

static bool apply_flag(struct settings *settings, const struct option *option, bool files_pass,
                       struct error *error) {
    if (option->val == FLAG_CONFIG)
        return !files_pass || settings_read_file(settings, optarg, error);
    settings->checks |= option->val == FLAG_CHECK;
    if (files_pass || option->val == FLAG_CHECK)
        return true;
    if (option->val == FLAG_SET)
        return set_pair(settings, optarg, error);
    const char *key = strcmp(option->name, "state-dir") == 0 ? "state_dir" : option->name;
    return settings_set(settings, text_of(key), optarg, error);
}

/* Files are read in a pass of their own, so that flags override them wherever they stand. */
static enum flags_outcome read_pass(int count, char **words, struct settings *settings,
                                    bool files_pass) {
    optind = 0;
    for (;;) {
        int index = 0;
        int flag = getopt_long(count, words, "+", options, &index);
        if (flag == -1)
            return FLAGS_SERVE;
        if (flag == FLAG_HELP || flag == FLAG_VERSION) {
            fputs(flag == FLAG_HELP ? help : "cxd " CXD_VERSION "\n", stdout);
            return FLAGS_DONE;
        }
        if (flag == '?') {
            warnx("see cxd --help");
            return FLAGS_WRONG;
        }
        struct error error;
        if (!apply_flag(settings, &options[index], files_pass, &error)) {
            log_event(LOG_ERR, "wrong-setting", "%s", error.message);
            return FLAGS_WRONG;
        }
    }
}

/* The check is a client like any other. It leaves a running service's socket and files alone. */
static enum flags_outcome choose_check(struct settings *settings, char ***command) {
    static char *words[2];
    if (*command) {
        warnx("--check takes no command");
        return FLAGS_WRONG;
    }
    settings->socket[0] = settings->state_dir[0] = '\0';
    words[0] = settings->check_program;
    *command = words;
    return FLAGS_SERVE;
}

enum flags_outcome flags_read(int count, char **words, struct settings *settings, char ***command) {
    enum flags_outcome outcome = read_pass(count, words, settings, true);
    if (outcome == FLAGS_SERVE)
        outcome = read_pass(count, words, settings, false);
    if (outcome != FLAGS_SERVE)
        return outcome;
    *command = optind < count ? &words[optind] : NULL;
    bool after_dashes = strcmp(words[optind - 1], "--") == 0;
    if (*command && !after_dashes) {
        warnx("unexpected %s: a command follows --", quote(text_of(words[optind])).string);
        return FLAGS_WRONG;
    }
    if (!*command && after_dashes) {
        warnx("a command must follow --");
        return FLAGS_WRONG;
    }
    return settings->checks ? choose_check(settings, command) : FLAGS_SERVE;
}
