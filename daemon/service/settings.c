/* Each setting's key, default and syntax. */
#include "daemon/service/settings.h"

#include <ctype.h>
#include <ini.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    MAX_CPU_THREADS = 1024,
    USUAL_TEXT_CACHE = 16 << 20,
    USUAL_FD_STORE = 1000,
    USUAL_HANG_SECONDS = 600,
    USUAL_WAIT_SECONDS = 10
};

static const char *const truths[] = {"false", "true"}, *const truths_or_auto[] = {"auto", "false",
                                                                                  "true"};
#define CHOICE(member, words)                                          \
    &settings->devices.member, sizeof settings->devices.member, words, \
        sizeof(words) / sizeof *(words)

/* X(key, the function that parses its value, that function's first arguments) */
#define SETTINGS(X)                                                                    \
    X(socket, set_text, settings->socket)                                              \
    X(device, set_text, settings->devices.wanted)                                      \
    X(memory, set_size, &settings->devices.backend.memory_cap, 1)                      \
    X(text_cache, set_size, &settings->devices.text_cache_bytes, 0)                    \
    X(strategy, set_choice, CHOICE(forced_strategy, strategy_names))                   \
    X(cpu_threads, set_count, &settings->devices.backend.cpu_threads, MAX_CPU_THREADS) \
    X(module_dir, set_text, settings->devices.module_dir)                              \
    X(cache_dir, set_text, settings->devices.cache_dir)                                \
    X(state_dir, set_text, settings->state_dir)                                        \
    X(fd_store, set_count, &settings->fd_store, INT_MAX)                               \
    X(hang_seconds, set_count, &settings->hang_seconds, INT_MAX)                       \
    X(owner_wait_seconds, set_count, &settings->owner_wait_seconds, INT_MAX / 2000)    \
    X(stop_seconds, set_count, &settings->stop_seconds, INT_MAX)                       \
    X(exact_memory, set_choice, CHOICE(backend.exact_memory, truths))                  \
    X(virtual_memory, set_choice, CHOICE(backend.virtual_memory, truths_or_auto))      \
    X(user_memory, set_size, &settings->quotas.bytes, 0)                               \
    X(user_arrays, set_count, &settings->quotas.arrays, INT_MAX)                       \
    X(user_connections, set_count, &settings->quotas.connections, INT_MAX)

#define KEY_NAME(key, ...) #key,
static const char *const key_names[] = {SETTINGS(KEY_NAME)};

void settings_init(struct settings *settings) {
    *settings = (struct settings){.devices.text_cache_bytes = USUAL_TEXT_CACHE,
                                  .fd_store = USUAL_FD_STORE,
                                  .hang_seconds = USUAL_HANG_SECONDS,
                                  .owner_wait_seconds = USUAL_WAIT_SECONDS,
                                  .stop_seconds = USUAL_WAIT_SECONDS};
    char program[PATH_MAX];
    size_t length = sizeof program;
    if (uv_exepath(program, &length) == 0)
        snprintf(settings->devices.module_dir, PATH_MAX, "%s/lib/cxd", dirname(dirname(program)));
    snprintf(settings->check_program, sizeof settings->check_program, "%s/check",
             settings->devices.module_dir);
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    const char *service_cache = getenv("CACHE_DIRECTORY");
    if (service_cache)
        snprintf(settings->devices.cache_dir, PATH_MAX, "%s", service_cache);
    else if (cache && cache[0] == '/')
        snprintf(settings->devices.cache_dir, PATH_MAX, "%s/cxd", cache);
    else if (home && home[0] == '/')
        snprintf(settings->devices.cache_dir, PATH_MAX, "%s/.cache/cxd", home);
}

static bool set_text(char text[PATH_MAX], const char *value, struct error *error) {
    if (snprintf(text, PATH_MAX, "%s", value) >= PATH_MAX)
        return FAIL(error, ERROR_INVALID, "the value is longer than %d bytes", PATH_MAX - 1);
    return true;
}

/* Returns what follows the digits; with none, `*number` is 0. It saturates. */
static const char *read_digits(const char *value, unsigned long long *number) {
    char *rest = NULL;
    *number = isdigit((unsigned char)value[0]) ? strtoull(value, &rest, 10) : 0;
    return rest ? rest : value;
}

static bool set_size(size_t *size, size_t least, const char *value, struct error *error) {
    static const char units[] = "KMGT";
    unsigned long long number;
    const char *rest = read_digits(value, &number);
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (rest[unit ? 1 : 0] != '\0' || rest == value || number < least ||
        number > (unsigned long long)MAX_ELEMENTS >> shift)
        return FAIL(error, ERROR_INVALID, "%s is not a size such as 256M or 8G",
                    quote(text_of(value)).string);
    *size = (size_t)number << shift;
    return true;
}

static bool set_count(int *count, int most, const char *value, struct error *error) {
    unsigned long long number;
    if (*read_digits(value, &number) != '\0' || number > (unsigned long long)most)
        return FAIL(error, ERROR_INVALID, "%s is not a number from 0 to %d",
                    quote(text_of(value)).string, most);
    *count = (int)number;
    return true;
}

/* The place of a word among its choices is its value. */
static bool set_choice(void *setting, size_t size, const char *const *words, int count,
                       const char *value, struct error *error) {
    int chosen;
    if (!choice_parse(text_of(value), words == strategy_names ? "strategy" : "value", words, count,
                      &chosen, error))
        return false;
    memcpy(setting, size == sizeof(bool) ? (void *)&(bool){chosen} : &chosen, size);
    return true;
}

static bool set_value(struct settings *settings, struct text key, const char *value,
                      struct error *error) {
    if (!value[0] && !text_is(key, "cache_dir"))
        return FAIL(error, ERROR_INVALID, "the value is empty");
#define SET(name, parse, ...) \
    if (text_is(key, #name))  \
        return parse(__VA_ARGS__, value, error);
    SETTINGS(SET)
    return false;
}

bool settings_set(struct settings *settings, struct text key, const char *value,
                  struct error *error) {
    int chosen;
    if (!choice_parse(key, "setting", key_names, sizeof key_names / sizeof *key_names, &chosen,
                      error))
        return false;
    return set_value(settings, key, value, error) ||
           FAIL(error, ERROR_INVALID, "%s: %s", key_names[chosen], error->message);
}

struct reading {
    struct settings *settings;
    struct error *error;
};

static int on_pair(void *context, const char *section, const char *key, const char *value) {
    const struct reading *reading = context;
    if (section[0])
        return FAIL(reading->error, ERROR_INVALID, "settings belong in no [section]");
    return settings_set(reading->settings, text_of(key), value, reading->error);
}

bool settings_read_file(struct settings *settings, const char *path, struct error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(error, ERROR_NOT_FOUND, "cannot read %s: %s", path, strerror(errno));
    struct stat status;
    settings->has_file = true;
    settings->has_pipe |= fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode);
    ini_allow_multiline = false;
    ini_stop_on_first_error = true;
    ini_max_line = 2 * PATH_MAX;
    error_set(error, ERROR_INVALID, "expected KEY = VALUE");
    int wrong_line = ini_parse_file(file, on_pair, &(struct reading){settings, error});
    bool unreadable = ferror(file);
    if (unreadable)
        error_set(error, ERROR_INVALID, "cannot read %s: %s", path, strerror(errno));
    else if (wrong_line != 0)
        error_set(error, ERROR_INVALID, "%s, line %d: %s", path, wrong_line, error->message);
    fclose(file);
    return !unreadable && wrong_line == 0;
}
