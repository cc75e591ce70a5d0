/* nvrtc-probe or hiprtc-probe ARCHITECTURE SOURCE: compiles, and prints the outcome. */
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "kernels/backends/gpu/probe.h"

enum { MAX_SECONDS = 60 };

int main(int count, char **words) {
    if (count != 3)
        return EXIT_FAILURE;
    prctl(PR_SET_DUMPABLE, 0); /* a crash is an answer, and should leave no core */
    alarm(MAX_SECONDS);
    struct compiler compiler = {0};
    struct error error;
    size_t size;
    compiler_set_target(&compiler, words[1]);
    char *binary = compiler_build(&compiler, words[2], &size, &error);
    puts(binary ? PROBE_PASSED : error.message);
    free(binary);
    return EXIT_SUCCESS;
}
