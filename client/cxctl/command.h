/* The table of commands and options, and a command line parsed by it. */
#pragma once

#include "client/cxctl/session.h"
#include "proto/error.h"

enum option {
    OPTION_DTYPE,
    OPTION_ORDER,
    OPTION_PAD,
    OPTION_LAYOUT,
    OPTION_DEVICE,
    OPTION_INTO,
    OPTION_DURABLE,
    OPTION_NO_DURABLE,
    OPTION_REPLACE,
    OPTION_RESTORE,
    OPTION_FORCE,
    OPTION_BOUNDS,
    OPTION_REPRODUCIBLE,
    OPTION_STORAGE,
    OPTION_FORMAT,
    OPTION_SHAPE,
    OPTION_DECIMAL,
    OPTION_SKIP,
    OPTION_EMPTY,
    OPTION_VIEW,
    OPTION_USER,
    OPTION_GROUP,
    OPTION_READ,
    OPTION_WRITE,
    OPTION_REVOKE,
    OPTION_ALL,
    OPTION_PROMETHEUS,
    OPTION_INTERVAL,
    OPTION_FRAMES,
    OPTION_SECONDS,
    OPTION_TIME,
    OPTION_SOURCE,
    OPTION_ASSEMBLY,
    OPTION_ARCH,
    OPTION_JSON,
    OPTION_SOCKET,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_COUNT,
};

/* A set of options is a uint64_t. */
#define WITH(option) (UINT64_C(1) << OPTION_##option)
#define COMMON_OPTIONS (WITH(JSON) | WITH(SOCKET) | WITH(HELP) | WITH(VERSION))
/* With --dtype, these describe the files that a command reads. */
#define INPUT_OPTIONS (WITH(SHAPE) | WITH(DECIMAL) | WITH(SKIP) | WITH(EMPTY))
#define EXPLAIN_OPTIONS (WITH(TIME) | WITH(SOURCE) | WITH(ASSEMBLY) | WITH(ARCH))

struct option_facts {
    const char *name;  /* without its dashes; also the field's name on the wire */
    const char *value; /* what --help calls it; NULL if the option takes none */
    const char *help;
    const char *const *choices; /* for completion; where cxctl reads the value, the only ones */
    int choice_count;
};

struct invocation {
    const struct command *command;     /* NULL if none was named */
    bool is_explained;                 /* `explain` came before it */
    const char *options[OPTION_COUNT]; /* each one's value, "" if it takes none, NULL if absent */
    char **operands;
    int operand_count;
    int operands_after_dashes; /* how many of them follow `--` */
};

enum { ANY_NUMBER = -1 };

struct command {
    const char *name;
    const char *operands;
    int fewest_operands, most_operands;
    uint64_t options; /* besides COMMON_OPTIONS */
    enum outcome (*run)(struct session *session, const struct invocation *invocation);
    const char *summary;
    const char *example;
};

extern const struct option_facts option_table[OPTION_COUNT];
/* Ends with a command that has no name. */
extern const struct command command_table[];

/* From a word such as --pad or --pad=2. OPTION_COUNT if there is none. */
enum option option_named(const char *word);
/* With no command, it takes the common options. */
bool takes_option(const struct invocation *invocation, enum option option);
bool takes_arguments(const struct command *command);
/* Whether the next operand is a command's name. */
bool awaits_command(const struct invocation *invocation);
bool can_be_explained(const struct command *command);

/* Gathers the operands at the start of `words`. */
bool command_parse(int count, char **words, struct invocation *invocation, struct error *error);
/* Parses and runs one command. It may reorder and change the words. */
enum outcome command_execute(struct session *session, int count, char **words);
/* A NULL command gives the overview. */
void print_help(const struct command *command);
