/* The table of methods. A row here and a function `handle_<name>` add a method. */
#pragma once

#include "daemon/exec/locking.h"
#include "daemon/exec/session.h"
#include "daemon/exec/tasks.h"

#define STORAGE_FIELDS (WITH(DTYPE) | WITH(ORDER) | WITH(PAD) | WITH(LAYOUT) | WITH(DEVICE))
#define CREATION_FIELDS (STORAGE_FIELDS | WITH(DURABLE) | WITH(REPLACE))
#define OPERAND_FIELDS (WITH(ARGS) | WITH(BOUNDS))
#define EXPLAIN_FIELDS (WITH(ARCH) | WITH(TIME) | WITH(SOURCE) | WITH(ASSEMBLY))
/* Those of the computing methods that have a say in their steps. */
#define EXPLAINED_FIELDS                                                                     \
    (WITH(OP) | WITH(TARGET) | WITH(VALUES) | WITH(REPRODUCIBLE) | WITH(TEXT) | WITH(EXPR) | \
     WITH(STORAGE) | WITH(NAME) | WITH(DATA) | WITH(INTO) | WITH(REPLACE) | STORAGE_FIELDS | \
     OPERAND_FIELDS)

/* X(name, kind, required fields, optional fields), or REPORT(name, optional fields) for one that
 * only has an `answer_<name>`. The most frequent come first. */
#define METHODS(X, REPORT)                                                           \
    X(scatter, STREAMS, WITH(OP) | WITH(TARGET) | WITH(VALUES),                      \
      OPERAND_FIELDS | WITH(REPRODUCIBLE))                                           \
    X(eval, STREAMS, WITH(TEXT), OPERAND_FIELDS | WITH(REPRODUCIBLE))                \
    X(fetch, READS, WITH(EXPR),                                                      \
      OPERAND_FIELDS | WITH(STORAGE) | WITH(BUFFER) | WITH(OFFSET) | WITH(AT_MOST) | \
          WITH(PROGRESS))                                                            \
    X(describe, OTHER, WITH(NAME), 0)                                                \
    X(sync, OTHER, 0, 0)                                                             \
    X(put, CHANGES, WITH(NAME) | WITH(DATA), CREATION_FIELDS | WITH(STORAGE))        \
    X(alloc, CHANGES, WITH(NAME) | WITH(SHAPE), CREATION_FIELDS)                     \
    X(convert, CHANGES, WITH(NAME), STORAGE_FIELDS | WITH(INTO) | WITH(DURABLE))     \
    X(free, CHANGES, WITH(NAME), 0)                                                  \
    X(list, OTHER, 0, WITH(ALL))                                                     \
    X(share, CHANGES, WITH(NAME) | WITH(ACCESS), WITH(USER) | WITH(GROUP))           \
    X(export, OTHER, WITH(NAME), WITH(COPY))                                         \
    X(checkpoint, OTHER, 0, WITH(NAME) | WITH(NAMES))                                \
    X(accept, CHANGES, WITH(NAME), WITH(RESTORE))                                    \
    X(interrupt, CHANGES, WITH(NAME), 0)                                             \
    X(attach, OTHER, WITH(BUFFER), 0)                                                \
    X(detach, OTHER, WITH(BUFFER), 0)                                                \
    X(mailboxes, OTHER, 0, 0)                                                        \
    X(explain, READS, WITH(METHOD), EXPLAIN_FIELDS | EXPLAINED_FIELDS)               \
    REPORT(jobs, WITH(PEER))                                                         \
    X(cancel, OTHER, 0, WITH(ID) | WITH(PEER) | WITH(MESSAGES) | WITH(FORCE))        \
    REPORT(functions, 0)                                                             \
    REPORT(status, 0)                                                                \
    X(trace, OTHER, WITH(ENABLE), 0)                                                 \
    REPORT(hello, 0)

const struct method *method_find(struct text name, struct error *error);
/* A map from each method's name to its fields. */
void methods_pack(msgpack_packer *packer);
/* describe.c. The answer is the description of the request's entry. */
void pack_entry(msgpack_packer *packer, const struct entry *entry, const struct user *viewer);
answer_function answer_entry;

#define X(name, ...) continuation handle_##name;
#define REPORT(name, ...) answer_function answer_##name;
METHODS(X, REPORT)
#undef X
#undef REPORT
