/* Runs the program of probe_main.c, which lies beside the module. */
#include "kernels/backends/gpu/probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

struct probe_source probe_source(int lanes) {
    struct probe_source source;
    snprintf(source.string, sizeof source.string,
             "namespace cxd {\n"
             "constexpr int LANES = %d;\n"
             "#include \"kernels/backends/gpu/device/vendor.cuh\"\n"
             "extern \"C\" __global__ void " PROBE_ENTRY "(int *lanes) {\n"
             "    *lanes = count_lanes(ballot(true));\n"
             "}\n}\n",
             lanes);
    return source;
}

/* Returns 0 or an errno. What a dying compiler prints is of no use to the log. */
static int spawn(char *const *words, int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure)
        failure =
            posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (!failure)
        failure = posix_spawn(child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Returns 0 or an errno, and leaves in the zeroed `line` what the program printed. */
static int run(char *const *words, char *line, size_t size) {
    int ends[2];
    pid_t child;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    int failure = spawn(words, ends[1], &child);
    close(ends[1]);
    if (!failure && TEMP_FAILURE_RETRY(read(ends[0], line, size - 1)) < 0)
        failure = errno;
    close(ends[0]);
    if (!failure)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return failure;
}

bool probe_compiler(const char *architecture, int lanes, struct error *error) {
    static const char anchor = 0;
    Dl_info module;
    dladdr(&anchor, &module);
    char path[PATH_MAX], line[256] = "";
    snprintf(path, sizeof path, "%.*s/" RTC_PROBE,
             (int)(strrchr(module.dli_fname, '/') - module.dli_fname), module.dli_fname);
    struct probe_source source = probe_source(lanes);
    int failure =
        run((char *[]){path, (char *)architecture, source.string, NULL}, line, sizeof line);
    if (failure)
        return FAIL(error, ERROR_UNSUPPORTED, "cannot run %s: %s", path, strerror(failure));
    line[strcspn(line, "\n")] = '\0';
    return strcmp(line, PROBE_PASSED) == 0 ||
           FAIL(error, ERROR_UNSUPPORTED,
                "%s cannot compile for %s: install %s, and build cxd with it (%s)",
                compiler_name().string, architecture, RTC_ADVICE(architecture),
                *line ? line : "the compiler crashed");
}
