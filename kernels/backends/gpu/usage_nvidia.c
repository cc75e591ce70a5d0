/* usage.h on NVRTC, whose assembler reports in the log. */
#include <stdlib.h>
#include <string.h>

#include "kernels/backends/gpu/usage.h"

/* From 12.9, NVRTC has a cache of its own, whose binaries come with no report. */
static const char *against_cache(void) {
    int major = 0, minor = 0;
    rtc_version(&major, &minor);
    return major * 100 + minor >= 1209 ? "--no-cache" : NULL;
}

/* The sum of the numbers that stand before `unit`: a function that is called has its own line. */
static int total_of(const char *log, const char *unit) {
    long total = 0;
    for (const char *at = log; (at = strstr(at, unit)); at++) {
        const char *digits = at;
        while (digits > log && digits[-1] >= '0' && digits[-1] <= '9')
            digits--;
        total += digits < at ? strtol(digits, NULL, 10) : 0;
    }
    return (int)total;
}

static bool read_report(rtc_program program, struct kernel_usage *usage) {
    char *log = compiler_log(program);
    if (!log)
        return false;
    usage->registers = total_of(log, " registers");
    usage->spill_bytes = total_of(log, " bytes spill stores");
    usage->stack_bytes = total_of(log, " bytes stack frame");
    usage->shared_bytes = total_of(log, " bytes smem");
    free(log);
    return true;
}

static bool take_ptx(rtc_program program, char **ptx) {
    size_t size;
    *ptx = nvrtcGetPTXSize(program, &size) == RTC_SUCCESS ? malloc(size) : NULL;
    return *ptx && nvrtcGetPTX(program, *ptx) == RTC_SUCCESS;
}

bool usage_measure(const struct compiler *compiler, const char *source, struct kernel_usage *usage,
                   char **assembly, struct error *error) {
    const char *reporting[] = {"--ptxas-options=-v", against_cache(), NULL};
    rtc_program program;
    if (!compiler_run(compiler, source, reporting, &program, error))
        return false;
    bool taken = read_report(program, usage) && (!assembly || take_ptx(program, assembly));
    rtc_destroy(&program);
    if (!taken)
        error_set_no_host_memory(error);
    return taken && (usage->registers > 0 ||
                     FAIL(error, ERROR_UNSUPPORTED, "NVRTC did not report a kernel's registers"));
}
