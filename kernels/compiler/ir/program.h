/* A fused expression in the form that back ends run: straight-line code that computes one element.
 *
 * An element is named by two flat indices, (outer, inner). Each is unravelled in C order over its
 * own group of axes. A map has outer axes alone; a scatter's rows are the inner ones.
 *
 * Instructions hold the structure and `words` every size, stride and scalar, so that one compiled
 * kernel serves all programs with equal instructions, ranks and kinds of access. */
#pragma once

#include "proto/arena.h"

#include <stdint.h>

#include "kernels/compiler/ir/buffer.h"

enum part { PART_WHOLE, PART_REAL, PART_IMAGINARY };

/* How to reach the element at position p. Counted in parts as they are stored, a complex
 * number's real part is at 2p (interleaved), p (planar) or p + (p & -gap) (tiled), and its
 * imaginary part `gap` further on. No padding, so that it can be hashed. */
struct access {
    struct buffer *buffer;
    int64_t gap;      /* 1, the number of positions, or the tile */
    enum dtype dtype; /* as stored */
    enum layout_kind layout : 16;
    enum part part : 16;
};

/* Of the values that are loaded and stored. A store in half precision rounds to nearest even. */
static inline enum dtype access_dtype(const struct access *access) {
    return access->part == PART_WHOLE ? dtype_computed(access->dtype) : dtype_part(access->dtype);
}

/* Of one element, as it is stored. */
static inline int64_t access_bytes(const struct access *access) {
    return (int64_t)dtype_size(access->dtype) / (access->part == PART_WHOLE ? 1 : 2);
}

static inline bool access_equal(const struct access *a, const struct access *b) {
    return a->buffer == b->buffer && a->gap == b->gap && a->dtype == b->dtype &&
           a->layout == b->layout && a->part == b->part;
}

enum opcode {
    /* The value whose bytes, in the instruction's dtype, start at words[word]. Two words. */
    OP_CONSTANT,
    /* int64: words[word] plus, for each axis, words[word + 1 + axis] times its coordinate.
     * The arithmetic wraps. */
    OP_AFFINE,
    /* The element of accesses[detail] at position operand[0]. A bool is true unless zero. */
    OP_LOAD,
    /* int64: the int64 index operand[0], brought into 0…n-1 (n = words[word]) by the bounds mode
     * `detail`, or -1 if it is dropped or refused. With a key in operand[1], the result is
     * key * n + index, or -1 if either is. A bounds error is reported, with site words[word + 1],
     * the index, and the outer index as its position. For clip and wrap, n > 0. */
    OP_BOUND,
    /* operand[0] as the instruction's dtype. */
    OP_CAST,
    /* The function `detail` of operand[0] and operand[1], which have one dtype. */
    OP_FUNCTION,
    /* The bool operand[0] chooses operand[1] or else operand[2]. */
    OP_SELECT,
    /* The element that a STEP_FOURIER is about to store. */
    OP_INPUT,
    /* Gives operand[1], and stores it in accesses[detail] at the affine position operand[0]. Only
     * in a map, which so writes several arrays. */
    OP_STORE,
};

enum { NO_OPERAND = -1 };

/* No padding, and unused fields are 0 or NO_OPERAND, so that instructions can be hashed. */
struct instruction {
    enum opcode opcode;
    enum dtype dtype; /* of the result */
    int detail;
    int word;
    int operand[3]; /* earlier instructions */
};

/* A word that follows a scalar argument. With a factor, that times the variable is added to it.
 * Without, the variable's value in `dtype` starts there. */
struct patch {
    int word, variable;
    int64_t factor;
    enum dtype dtype;
};

/* The last instruction gives the result. Axes of extent 1 are gone and neighbours are merged. */
struct program {
    int outer_rank;
    int rank; /* outer axes, then inner ones */
    int64_t extent[MAX_RANK];
    const struct instruction *instructions;
    int instruction_count;
    const int64_t *words;
    int word_count;
    const struct access *accesses;
    int access_count;
    const struct patch *patches; /* none once it is bound */
    int patch_count;
};

static inline enum dtype program_dtype(const struct program *program) {
    return program->instructions[program->instruction_count - 1].dtype;
}

static inline bool program_has(const struct program *program, enum opcode opcode) {
    for (int i = 0; i < program->instruction_count; i++) {
        if (program->instructions[i].opcode == opcode)
            return true;
    }
    return false;
}

/* Lets a program outlive its arena and its executable. Returns the copy's accesses, or NULL. */
struct access *program_copy(struct arena *arena, struct program *program, struct error *error);

/* Where elements are written. No two elements have one position. */
struct place {
    struct program position;
    struct access access;
};

/* Of the first element, for a place of whole interleaved elements at even distances. */
static inline char *place_address(const struct place *place) {
    return place->access.buffer->address + place->position.words[0] * access_bytes(&place->access);
}
