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

/* X(name, required fields, optional fields). The most frequent come first. */
#define METHODS(X)                                                                          \
    X(scatter, WITH(OP) | WITH(TARGET) | WITH(VALUES), OPERAND_FIELDS | WITH(REPRODUCIBLE)) \
    X(eval, WITH(TEXT), OPERAND_FIELDS | WITH(REPRODUCIBLE))                                \
    X(fetch, WITH(EXPR),                                                                    \
      OPERAND_FIELDS | WITH(STORAGE) | WITH(BUFFER) | WITH(OFFSET) | WITH(AT_MOST) |        \
          WITH(PROGRESS))                                                                   \
    X(describe, WITH(NAME), 0)                                                              \
    X(sync, 0, 0)                                                                           \
    X(put, WITH(NAME) | WITH(DATA), CREATION_FIELDS | WITH(STORAGE))                        \
    X(alloc, WITH(NAME) | WITH(SHAPE), CREATION_FIELDS)                                     \
    X(convert, WITH(NAME), STORAGE_FIELDS | WITH(INTO) | WITH(DURABLE))                     \
    X(free, WITH(NAME), 0)                                                                  \
    X(list, 0, WITH(ALL))                                                                   \
    X(share, WITH(NAME) | WITH(ACCESS), WITH(USER) | WITH(GROUP))                           \
    X(export, WITH(NAME), WITH(COPY))                                                       \
    X(checkpoint, 0, WITH(NAME) | WITH(NAMES))                                              \
    X(accept, WITH(NAME), WITH(RESTORE))                                                    \
    X(attach, WITH(BUFFER), 0)                                                              \
    X(detach, WITH(BUFFER), 0)                                                              \
    X(mailboxes, 0, 0)                                                                      \
    X(explain, WITH(METHOD), EXPLAIN_FIELDS | EXPLAINED_FIELDS)                             \
    X(jobs, 0, WITH(PEER))                                                                  \
    X(cancel, 0, WITH(ID) | WITH(PEER) | WITH(MESSAGES) | WITH(FORCE))                      \
    X(functions, 0, 0)                                                                      \
    X(status, 0, 0)                                                                         \
    X(trace, WITH(ENABLE), 0)                                                               \
    X(hello, 0, 0)

const struct method *method_find(struct text name, struct error *error);
/* A map from each method's name to its fields. */
void methods_pack(msgpack_packer *packer);

#define X(name, ...) continuation handle_##name;
METHODS(X)
#undef X
