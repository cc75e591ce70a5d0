/* Parses a command line by the tables. getopt will not do: an expression may start with `-`. */
#include "client/cxctl/command.h"

#include <ctype.h>
#include <stdio.h>

#include "proto/suggest.h"

/* They have no say in a request's steps. */
#define UNEXPLAINED_OPTIONS (WITH(DURABLE) | WITH(VIEW))

static bool is_option(const char *word) {
    return strncmp(word, "--", 2) == 0 && isalpha((unsigned char)word[2]);
}

static struct text name_in(const char *option) {
    return (struct text){option + 2, strcspn(option + 2, "=")};
}

enum option option_named(const char *word) {
    int option = 0;
    while (option < OPTION_COUNT && !text_is(name_in(word), option_table[option].name))
        option++;
    return option;
}

bool takes_option(const struct invocation *invocation, enum option option) {
    uint64_t options = invocation->command ? invocation->command->options : 0;
    if (invocation->is_explained)
        options = (options | EXPLAIN_OPTIONS) & ~UNEXPLAINED_OPTIONS;
    return (options | COMMON_OPTIONS) >> option & 1;
}

bool awaits_command(const struct invocation *invocation) {
    return !invocation->command || !invocation->command->run;
}

bool takes_arguments(const struct command *command) {
    return strstr(command->operands, "ARG");
}

/* Always false. */
static bool unknown(const char *what, const char *word, const char *dashes, const char *meant,
                    struct error *error) {
    error_set(error, ERROR_INVALID, "unknown %s %s", what, quote(text_of(word)).string);
    if (meant)
        error_set(error, ERROR_INVALID, "%s: did you mean '%s%s'?", error->message, dashes, meant);
    return false;
}

static const char *nearest_option(const char *word, const struct invocation *invocation) {
    struct suggestion suggestion = {.typed = name_in(word)};
    for (int option = 0; option < OPTION_COUNT; option++) {
        if (!invocation->command || takes_option(invocation, option))
            suggestion_offer(&suggestion, option_table[option].name);
    }
    return suggestion.best;
}

/* Takes the option at words[*at], and its value, which may be the next word. */
static bool take_option(int count, char **words, int *at, struct invocation *invocation,
                        struct error *error) {
    const char *word = words[*at];
    const char *equals = strchr(word, '=');
    enum option option = option_named(word);
    if (option == OPTION_COUNT)
        return unknown("option", word, "--", nearest_option(word, invocation), error);
    const struct option_facts *facts = &option_table[option];
    if (!facts->value && equals)
        return FAIL(error, ERROR_INVALID, "--%s takes no value", facts->name);
    if (facts->value && !equals && *at + 1 == count)
        return FAIL(error, ERROR_INVALID, "--%s needs a value: %s", facts->name, facts->help);
    invocation->options[option] = !facts->value ? "" : equals ? equals + 1 : words[++*at];
    return true;
}

static bool take_command(const char *word, struct invocation *invocation, struct error *error) {
    if (strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        invocation->options[OPTION_HELP] = "";
        return true;
    }
    struct suggestion suggestion = {.typed = text_of(word)};
    for (const struct command *command = command_table; command->name; command++) {
        if (strcmp(word, command->name) == 0) {
            invocation->is_explained = invocation->command != NULL;
            if (invocation->is_explained && !can_be_explained(command))
                return FAIL(error, ERROR_INVALID,
                            "explain takes scatter, eval, fetch, convert or put, not %s", word);
            invocation->command = command;
            return true;
        }
        suggestion_offer(&suggestion, command->name);
    }
    return unknown("command", word, "", suggestion.best, error);
}

static void take_operand(char *word, bool after_dashes, struct invocation *invocation) {
    invocation->operands[invocation->operand_count++] = word;
    invocation->operands_after_dashes += after_dashes;
}

bool command_parse(int count, char **words, struct invocation *invocation, struct error *error) {
    *invocation = (struct invocation){.operands = words};
    bool options_ended = false, parsed = true;
    for (int at = 0; parsed && at < count; at++) {
        if (!options_ended && strcmp(words[at], "--") == 0)
            options_ended = true;
        else if (!options_ended && is_option(words[at]))
            parsed = take_option(count, words, &at, invocation, error);
        else if (awaits_command(invocation))
            parsed = take_command(words[at], invocation, error);
        else
            take_operand(words[at], options_ended, invocation);
    }
    return parsed;
}

static bool check(const struct invocation *invocation, struct error *error) {
    const struct command *command = invocation->command;
    for (int option = 0; option < OPTION_COUNT; option++) {
        if (invocation->options[option] && !takes_option(invocation, option))
            return FAIL(error, ERROR_INVALID, "%s%s has no option --%s",
                        invocation->is_explained ? "explain " : "", command->name,
                        option_table[option].name);
    }
    if (invocation->operand_count < command->fewest_operands)
        return FAIL(error, ERROR_INVALID, "%s needs %s", command->name, command->operands);
    if (command->most_operands != ANY_NUMBER && invocation->operand_count > command->most_operands)
        return FAIL(error, ERROR_INVALID, "%s is one word too many for %s",
                    quote(text_of(invocation->operands[command->most_operands])).string,
                    command->name);
    return true;
}

static enum outcome dispatch(struct session *session, struct invocation *invocation) {
    if (invocation->options[OPTION_SOCKET] && session->script)
        return complain(session, WRONG_USAGE, "a script has one connection: give --socket to run");
    if (invocation->options[OPTION_SOCKET])
        session->socket = invocation->options[OPTION_SOCKET];
    if (session->json)
        invocation->options[OPTION_JSON] = "";
    return invocation->command->run(session, invocation);
}

static enum outcome misused(const struct session *session, const struct command *command,
                            const char *message) {
    return complain(session, WRONG_USAGE, "%s\nSee 'cxctl %s%s--help'.", message,
                    command ? command->name : "", command ? " " : "");
}

enum outcome command_execute(struct session *session, int count, char **words) {
    struct invocation invocation;
    struct error error;
    if (!command_parse(count, words, &invocation, &error))
        return misused(session, invocation.command, error.message);
    enum outcome outcome = DONE;
    if (invocation.options[OPTION_HELP])
        print_help(invocation.command);
    else if (invocation.options[OPTION_VERSION])
        puts("cxctl " CXD_VERSION);
    else if (!invocation.command)
        outcome = misused(session, NULL, "no command was given");
    else if (check(&invocation, &error))
        outcome = dispatch(session, &invocation);
    else
        outcome = misused(session, invocation.command, error.message);
    return outcome == DONE ? session_flush(session) : outcome;
}
