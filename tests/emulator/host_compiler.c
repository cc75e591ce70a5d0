/* Compiles a kernel, ours or VkFFT's, into a library that the emulated driver loads. With 32 lanes
 * it is CUDA's, and with 64 it is AMD's. */
#include "tests/emulator/host_compiler.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/backends/gpu/generate.h"
#include "tests/emulator/threads.h"

#define SPELT(number) #number
#define TEXT_OF(number) SPELT(number)

static _Thread_local FILE *library;
static _Thread_local size_t library_bytes;

static bool run_compiler(char *source_path, char *library_path, bool is_ours) {
    char lanes[] = "-DEMULATED_LANES=" TEXT_OF(EMULATED_LANES);
    char dynamic[] = "-DDYNAMIC_SHARED_BYTES=" TEXT_OF(EMULATED_SHARED_BYTES);
    char *command[] = {HOST_CXX_COMPILER,
                       "-std=c++17",
                       "-O1",
                       "-w",
                       "-shared",
                       "-fPIC",
                       "-nostdlib",
                       "-fno-strict-aliasing",
                       "-fwrapv",
                       "-ffp-contract=off",
                       is_ours ? "-UDYNAMIC_SHARED_BYTES" : dynamic,
                       lanes,
                       EMULATED_LANES == 32 ? "-D__CUDACC_RTC__" : "-D__HIPCC_RTC__",
                       EMULATED_LANES == 32 ? "-D__CUDA_ARCH__=900" : "-U__CUDA_ARCH__",
                       "-I",
                       SOURCE_ROOT,
                       "-include",
                       "tests/emulator/intrinsics.hpp",
                       "-xc++",
                       source_path,
                       "-o",
                       library_path,
                       "-lm",
                       "-lgcc",
                       NULL};
    pid_t child;
    int status;
    return posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

static FILE *compile(const char *kernel_source) {
    char source_path[] = P_tmpdir "/cxd-kernel-XXXXXX", library_path[sizeof source_path + 3];
    int source = mkstemp(source_path);
    if (source < 0)
        return NULL;
    const char *ours = strstr(kernel_source, " " KERNEL_ENTRY_PREFIX);
    const char *entry = ours ? ours : strstr(kernel_source, "VkFFT_main");
    dprintf(source,
            "%s\nextern \"C\" void emulate(const emulated_thread *thread, void **values) {\n"
            "    current = thread;\n    call_kernel(%s%.*s, values);\n}\n",
            kernel_source, ours ? "cxd::" : "", (int)strcspn(entry, "("), entry);
    close(source);
    snprintf(library_path, sizeof library_path, "%s.so", source_path);
    FILE *compiled =
        run_compiler(source_path, library_path, ours) ? fopen(library_path, "rbe") : NULL;
    unlink(source_path);
    unlink(library_path);
    return compiled;
}

bool host_compile(const char *source, size_t *size) {
    struct stat status;
    library = compile(source);
    if (!library || fstat(fileno(library), &status) != 0)
        return false;
    *size = library_bytes = (size_t)status.st_size;
    return true;
}

bool host_take_binary(char *binary) {
    bool whole = fread(binary, 1, library_bytes, library) == library_bytes;
    fclose(library);
    return whole;
}
