/* Reads a step's programs for their loads and strides. */
#include "kernels/runtime/explain/traffic.h"

#include <stdlib.h>

#include "kernels/compiler/ir/buffer.h"
#include "kernels/compiler/ir/transposition.h"
#include "kernels/math/sampling.h"
#include "proto/integers.h"

enum { NO_FAST_AXIS = -1 };

/* The axis along which neighbouring threads work. */
static int fast_axis(const struct program *program, bool row_is_fastest) {
    return (row_is_fastest || program->outer_rank == 0 ? program->rank : program->outer_rank) - 1;
}

static bool splits_pairs(const struct program *program, const struct access *access) {
    int uses = 0;
    for (int i = 0; i < program->access_count; i++)
        uses += program->accesses[i].buffer == access->buffer;
    return access->part != PART_WHOLE && access->layout == LAYOUT_INTERLEAVED && uses <= 1;
}

/* The bytes that `elements` evaluations touch at the positions that an instruction gives. */
static int64_t touch(struct traffic *traffic, const struct program *program,
                     const struct instruction *position, const struct access *access,
                     int64_t elements, int axis) {
    traffic->splits_pairs |= splits_pairs(program, access);
    int64_t size = access_bytes(access);
    if (position->opcode == OP_CONSTANT)
        return size;
    if (position->opcode != OP_AFFINE) {
        traffic->gathers = true;
        return elements * size;
    }
    const int64_t *strides = program->words + position->word + 1;
    for (int i = 0; i < program->rank; i++)
        elements = strides[i] ? elements : divide_up(elements, program->extent[i]);
    if (axis != NO_FAST_AXIS && llabs(strides[axis]) > 1)
        traffic->stride = greater(traffic->stride, llabs(strides[axis]));
    return elements * size;
}

/* The table lists the transcendental functions last. */
static bool is_costly(const struct instruction *instruction) {
    return instruction->opcode == OP_FUNCTION && dtype_kind(instruction->dtype) >= KIND_REAL &&
           (instruction->detail >= FUNCTION_EXP || instruction->detail == FUNCTION_ANGLE);
}

/* Operands that cross the program on `tiled_axis` are read along it. */
static void evaluate_in_tiles(struct traffic *traffic, const struct program *program,
                              int64_t elements, bool row_is_fastest, int tiled_axis) {
    for (int i = 0; i < program->instruction_count; i++) {
        const struct instruction *instruction = &program->instructions[i];
        if (is_costly(instruction))
            traffic->costly = function_facts[instruction->detail].name;
        bool is_tiled =
            tiled_axis != NO_TRANSPOSITION && transposed_axis(program, instruction) == tiled_axis;
        if (instruction->opcode == OP_LOAD || instruction->opcode == OP_STORE)
            *(instruction->opcode == OP_LOAD ? &traffic->read_bytes : &traffic->written_bytes) +=
                touch(traffic, program, &program->instructions[instruction->operand[0]],
                      &program->accesses[instruction->detail], elements,
                      is_tiled ? tiled_axis : fast_axis(program, row_is_fastest));
    }
}

static void evaluate(struct traffic *traffic, const struct program *program, int64_t elements,
                     bool row_is_fastest) {
    evaluate_in_tiles(traffic, program, elements, row_is_fastest, NO_TRANSPOSITION);
}

static int tiled_axis(const struct step *step) {
    struct transposition transposition;
    return step->kind == STEP_MAP && step_suits_vector_map(step) &&
                   transposition_find(step->values, step->count, &transposition)
               ? transposition.axis
               : NO_TRANSPOSITION;
}

static void store(struct traffic *traffic, const struct place *place, int64_t elements, int axis) {
    const struct program *program = &place->position;
    traffic->written_bytes +=
        touch(traffic, program, &program->instructions[program->instruction_count - 1],
              &place->access, elements, axis);
}

static void add_map(struct traffic *traffic, const struct step *step) {
    const struct place *target = step->target;
    bool has_rows = step->kind != STEP_MAP && step->kind != STEP_SEARCH;
    bool along = has_rows && step->row_is_fastest;
    traffic->elements = step->count * (has_rows ? step->row_length : 1);
    bool has_windows = step->kind == STEP_FOURIER;
    if (has_windows && step->keys)
        evaluate(traffic, step->keys, step->count * step->fourier.kept.count, along);
    evaluate_in_tiles(traffic, step->values,
                      has_windows ? step->count * step->fourier.given.count : traffic->elements,
                      along, tiled_axis(step));
    if (step->kind == STEP_REDUCE)
        store(traffic, target, step->count, NO_FAST_AXIS);
    else
        store(traffic, target,
              has_windows ? step->count * step->fourier.kept.count : traffic->elements,
              fast_axis(&target->position, along));
}

/* No more rows change than there are, or than there are updates. */
static void add_updates(struct traffic *traffic, const struct step *step) {
    const struct scatter *scatter = step->scatter;
    int64_t changed = lesser(step->count, scatter->key_count) * scatter->row_length;
    traffic->elements = step->kind == STEP_PULL ? changed : step->count * scatter->row_length;
    evaluate(traffic, &scatter->values, traffic->elements, scatter->row_is_fastest);
    traffic->written_bytes = changed * access_bytes(&scatter->target.access);
    traffic->read_bytes += scatter->op == SCATTER_SET ? 0 : traffic->written_bytes;
}

static void add_scatter(struct traffic *traffic, const struct step *step) {
    const struct scatter *scatter = step->scatter;
    int64_t sorted = step->count * (int64_t)(scatter_key_size(scatter) + sizeof(uint32_t));
    int64_t winners = scatter->key_count * (int64_t)sizeof(uint32_t);
    if (step->kind == STEP_SAMPLE)
        traffic->elements = INT64_C(2) * SAMPLE_PAIRS;
    if (step->keys)
        evaluate(traffic, &scatter->keys, traffic->elements, false);
    if (step->kind == STEP_SORT || step->kind == STEP_CLAIM) {
        traffic->written_bytes = step->kind == STEP_SORT ? sorted : winners;
    } else if (step->kind != STEP_SAMPLE) {
        traffic->read_bytes += step->kind == STEP_FOLD   ? sorted
                               : step->kind == STEP_PULL ? winners
                                                         : 0;
        add_updates(traffic, step);
    }
}

/* Each cell counts once, however many windows cover it. */
static void add_gridding(struct traffic *traffic, const struct step *step) {
    const struct gridding *gridding = &step->gridding;
    int64_t cells = gridding->frames * gridding_cells(gridding) * step->row_length;
    bool spreads = step->kind == STEP_SPREAD;
    traffic->elements = step->count * step->row_length;
    traffic->read_bytes = step->count * (int64_t)sizeof(uint32_t);
    evaluate(traffic, step->keys, step->count * gridding->rank, true);
    evaluate(traffic, step->values, spreads ? traffic->elements : cells, false);
    store(traffic, step->target, spreads ? cells : traffic->elements, NO_FAST_AXIS);
}

struct traffic traffic_of(const struct step *step) {
    struct traffic traffic = {.elements = step->count};
    switch (step->kind) {
    case STEP_ZERO:
        return (struct traffic){.written_bytes = (int64_t)step->copy.bytes};
    case STEP_UPLOAD:
        return (struct traffic){.uploaded_bytes = (int64_t)step->copy.bytes};
    case STEP_DOWNLOAD:
        return (struct traffic){.downloaded_bytes = (int64_t)step->copy.bytes};
    case STEP_PEER_COPY:
        return (struct traffic){.written_bytes = (int64_t)step->peer.source->bytes};
    case STEP_SIGNAL:
    case STEP_BATCH:
    case STEP_BIN:
    case STEP_SCATTER:
    case STEP_ORDER:
    case STEP_FETCH:
        break;
    case STEP_SPREAD:
    case STEP_INTERPOLATE:
        add_gridding(&traffic, step);
        break;
    case STEP_MAP:
    case STEP_REDUCE:
    case STEP_SCAN:
    case STEP_FOURIER:
    case STEP_SEARCH:
        add_map(&traffic, step);
        break;
    case STEP_TRANSFORM:
        traffic.read_bytes = traffic.written_bytes =
            step->count * (int64_t)dtype_size(step->transform.dtype);
        break;
    case STEP_PRODUCT: { /* tiles are read and written in the order of memory */
        const struct product *product = &step->product;
        evaluate(&traffic, step->keys, product->batch * product->rows * product->depth, true);
        evaluate(&traffic, step->values, product->batch * product->columns * product->depth, true);
        store(&traffic, step->target, step->count, NO_FAST_AXIS);
        traffic.stride = 0;
        break;
    }
    case STEP_COMPACT:
        evaluate(&traffic, step->keys, step->count, false);
        evaluate(&traffic, step->values, step->kept_count, false);
        store(&traffic, step->target, step->kept_count, 0);
        break;
    case STEP_CHECK:
        evaluate(&traffic, step->keys, step->count, false);
        break;
    case STEP_SAMPLE:
    case STEP_ACCUMULATE:
    case STEP_CLAIM:
    case STEP_PULL:
    case STEP_SORT:
    case STEP_FOLD:
        add_scatter(&traffic, step);
        break;
    }
    return traffic;
}
