/* Completes a command line from the tables, and from the daemon's list of arrays. */
#include "client/cxctl/completion.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cxctl/arguments.h"
#include "client/cxctl/command.h"
#include "client/cxctl/script.h"
#include "client/formats/format.h"
#include "proto/options.h"

/* Stands at the cursor, so that the line's last word is never empty. */
#define CURSOR "\1"

static void begin(const char *stem, const char *kind) {
    printf("%s\n%s\n", stem, kind);
}

static void offer(const char *stem, const char *dashes, const char *name, const char *description) {
    char word[MAX_NAME_LENGTH + 8];
    snprintf(word, sizeof word, "%s%s", dashes, name);
    if (strncmp(word, stem, strlen(stem)) == 0)
        printf("%s%s%s\n", word, description ? "\t" : "", description ? description : "");
}

static void offer_commands(const char *stem, bool to_explain) {
    begin(stem, "words");
    for (const struct command *command = command_table; command->name; command++) {
        if (!to_explain || can_be_explained(command))
            offer(stem, "", command->name, command->summary);
    }
}

static void offer_options(const char *stem, const struct invocation *invocation) {
    begin(stem, "words");
    for (int option = 0; option < OPTION_COUNT; option++) {
        if (takes_option(invocation, option))
            offer(stem, "--", option_table[option].name, option_table[option].help);
    }
}

static void offer_choices(const char *stem, const char *const *choices, int count) {
    begin(stem, "words");
    for (int i = 0; i < count; i++)
        offer(stem, "", choices[i], NULL);
}

/* A shell waits for the answer, so a daemon that is stuck must not hold it up. */
static void offer_listed(struct session *session, const char *stem, bool devices) {
    enum { PATIENCE_SECONDS = 2 };
    begin(stem, "words");
    alarm(PATIENCE_SECONDS);
    if (!session_try_to_connect(session) ||
        (devices ? cx_hello(session->connection) : cx_list(session->connection, 0)) != CX_OK)
        return;
    const cx_node *reply = cx_reply(session->connection);
    const cx_node *list = devices ? cx_node_get(reply, "devices") : reply;
    for (size_t i = 0; i < cx_node_count(list); i++) {
        const char *name = cx_node_text(cx_node_get(cx_node_at(list, i), "name"));
        if (name)
            offer(stem, "", name, cx_node_text(cx_node_get(cx_node_at(list, i), "dtype")));
    }
}

static void offer_values(struct session *session, const char *stem, enum option option) {
    if (option == OPTION_DEVICE)
        offer_listed(session, stem, true);
    else if (option == OPTION_SOCKET)
        begin(stem, "files");
    else
        offer_choices(stem, option_table[option].choices, option_table[option].choice_count);
    for (int i = 0; option == OPTION_FORMAT && format_at(i); i++)
        offer(stem, "", format_at(i)->name, NULL);
}

/* What the command's usage calls this operand, such as NAME. The last one may repeat. */
static struct text role_of(const struct invocation *invocation) {
    const struct command *command = invocation->command;
    struct text role = {"", 0};
    if (command->most_operands != ANY_NUMBER && invocation->operand_count >= command->most_operands)
        return role;
    const char *at = command->operands;
    for (int i = 0; i <= invocation->operand_count && *(at += strspn(at, "[].- ")); i++) {
        role = (struct text){at, strcspn(at, "[].- ")};
        at += role.length;
    }
    return role;
}

static const char *last_identifier(const char *word) {
    const char *start = word + strlen(word);
    while (start > word && (start[-1] == '_' || isalnum((unsigned char)start[-1])))
        start--;
    return start;
}

static void offer_operands(struct session *session, const char *word,
                           const struct invocation *invocation) {
    struct text role = role_of(invocation);
    bool is_file = text_is(role, "FILE") || text_is(role, "SCRIPT") || text_is(role, "PROGRAM");
    bool binds = is_argument(word) && (is_file || text_is(role, "ARG"));
    if (binds && strchr(word, '=')[1] == '@')
        begin(strchr(word, '=') + 2, "files");
    else if (is_file && !binds)
        begin(word, "files");
    else if (text_is(role, "OP"))
        offer_choices(word, scatter_op_names, SCATTER_OP_COUNT);
    else if (!binds && (role.length == 0 || text_is(role, "SHAPE") || text_is(role, "ARG")))
        offer_options(word, invocation);
    else
        offer_listed(session, last_identifier(word), false);
}

static enum option option_with_value(const char *word) {
    enum option option = strncmp(word, "--", 2) == 0 ? option_named(word) : OPTION_COUNT;
    return option < OPTION_COUNT && option_table[option].value ? option : OPTION_COUNT;
}

/* `words` are those between the program's name and `word`. */
static void complete(struct session *session, int count, char **words, const char *word) {
    bool follows_option = count > 0 && !strchr(words[count - 1], '=') &&
                          option_with_value(words[count - 1]) < OPTION_COUNT;
    enum option pending = follows_option ? option_with_value(words[count - 1]) : OPTION_COUNT;
    struct invocation invocation;
    struct error error;
    if (!command_parse(count - follows_option, words, &invocation, &error))
        return;
    session->socket = invocation.options[OPTION_SOCKET];
    if (follows_option)
        offer_values(session, word, pending);
    else if (strchr(word, '=') && option_with_value(word) < OPTION_COUNT)
        offer_values(session, strchr(word, '=') + 1, option_with_value(word));
    else if (strcmp(word, "-") == 0 || strncmp(word, "--", 2) == 0)
        offer_options(word, &invocation);
    else if (awaits_command(&invocation))
        offer_commands(word, invocation.command != NULL);
    else
        offer_operands(session, word, &invocation);
}

enum outcome print_completions(struct session *session, const char *line) {
    static const char *const endings[] = {CURSOR, CURSOR "'", CURSOR "\""};
    size_t size = strlen(line) + sizeof CURSOR "'";
    char *copy = malloc(size), **words = malloc(size * sizeof *words);
    int count = 0;
    bool split = false;
    for (size_t i = 0; copy && words && !split && i < sizeof endings / sizeof *endings; i++) {
        struct error error;
        snprintf(copy, size, "%s%s", line, endings[i]);
        split = split_words(copy, words, &count, &error);
    }
    char *cursor = split && count > 1 ? strchr(words[count - 1], *CURSOR) : NULL;
    if (cursor) {
        *cursor = '\0';
        complete(session, count - 2, words + 1, words[count - 1]);
    }
    free(words);
    free(copy);
    return session_flush(session);
}
