/* Runs the vendor's run-time compiler over generated source and the embedded headers. */
#include "kernels/backends/gpu/compiler.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/backends/gpu/embedded.h"

enum { MAX_OPTIONS = 16 };

static uint64_t mix(uint64_t identity, const char *text) {
    return XXH3_64bits_withSeed(text, strlen(text), identity);
}

struct compiler_name compiler_name(void) {
    struct compiler_name name;
    int major = 0, minor = 0;
    rtc_version(&major, &minor);
    snprintf(name.string, sizeof name.string, RTC_NAME " %d.%d", major, minor);
    return name;
}

void compiler_set_target(struct compiler *compiler, const char *architecture) {
    snprintf(compiler->architecture, sizeof compiler->architecture, "--gpu-architecture=%s",
             architecture);
}

bool compiler_open(struct compiler *compiler, const char *cache_dir, const struct device *device,
                   struct error *error) {
    static const char *const options[] = {RTC_OPTIONS};
    /* Several releases of ROCm share one of comgr, and only the driver's tells them apart. */
    uint64_t identity = mix(mix(0, device->compiler), device->driver);
    identity = mix(mix(identity, device->model), compiler->architecture);
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        identity = mix(identity, options[i]);
    for (int i = 0; i < embedded_count; i++)
        identity = mix(identity, embedded_texts[i]);
    compiler->identity = identity;
    return disk_cache_open(&compiler->disk, cache_dir, error);
}

void compiler_close(struct compiler *compiler) {
    disk_cache_close(&compiler->disk);
}

char *compiler_log(rtc_program program) {
    size_t size = 0;
    char *log = rtc_log_size(program, &size) == RTC_SUCCESS ? calloc(size + 1, 1) : NULL;
    if (log)
        rtc_log(program, log);
    return log;
}

static char *take_binary(rtc_program program, size_t *size, struct error *error) {
    char *binary = rtc_binary_size(program, size) == RTC_SUCCESS ? malloc(*size) : NULL;
    if (binary && rtc_binary(program, binary) == RTC_SUCCESS)
        return binary;
    free(binary);
    error_set_no_host_memory(error);
    return NULL;
}

bool compiler_run(const struct compiler *compiler, const char *source, const char *const *extra,
                  rtc_program *program, struct error *error) {
    const char *options[MAX_OPTIONS] = {RTC_OPTIONS, compiler->architecture};
    int count = 0;
    while (options[count])
        count++;
    while (*extra)
        options[count++] = *extra++;
    if (rtc_create(program, source, "kernel.cu", embedded_count, (const char **)embedded_texts,
                   (const char **)embedded_names) != RTC_SUCCESS) {
        error_set_no_host_memory(error);
        return false;
    }
    if (rtc_compile(*program, count, options) == RTC_SUCCESS)
        return true;
    char *log = compiler_log(*program);
    error_set(error, ERROR_UNSUPPORTED, "a kernel did not compile: %s", log ? log : "");
    free(log);
    rtc_destroy(program);
    return false;
}

char *compiler_build(const struct compiler *compiler, const char *source, size_t *size,
                     struct error *error) {
    rtc_program program;
    if (!compiler_run(compiler, source, (const char *[]){NULL}, &program, error))
        return NULL;
    char *binary = take_binary(program, size, error);
    rtc_destroy(&program);
    return binary;
}

static XXH128_hash_t key_of(const struct compiler *compiler, const char *source) {
    return XXH3_128bits_withSeed(source, strlen(source), compiler->identity);
}

char *compiler_find(const struct compiler *compiler, const char *source) {
    return disk_cache_read(&compiler->disk, key_of(compiler, source));
}

char *compiler_compile(struct compiler *compiler, const char *source, struct error *error) {
    char *binary = compiler_find(compiler, source);
    if (binary)
        return binary;
    size_t size;
    binary = compiler_build(compiler, source, &size, error);
    if (binary)
        disk_cache_write(&compiler->disk, key_of(compiler, source), binary, size);
    return binary;
}
