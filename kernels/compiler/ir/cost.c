/* Adds up a step's instructions, and what its kind does besides. */
#include "kernels/compiler/ir/cost.h"

#include "proto/integers.h"

/* The table lists the transcendental functions last. */
double function_cost(enum function function, enum dtype dtype) {
    bool is_complex = dtype_kind(dtype) == KIND_COMPLEX;
    if (function == FUNCTION_I0)
        return 8 * COSTLY;
    if (function >= FUNCTION_SQRT || function == FUNCTION_POWER)
        return is_complex ? 3 * COSTLY : COSTLY;
    bool is_long = (function >= FUNCTION_DIVIDE && function <= FUNCTION_FMOD) ||
                   (function >= FUNCTION_PHILOX_LOW && function <= FUNCTION_NORMAL64) ||
                   function == FUNCTION_ANGLE ||
                   (is_complex && (function == FUNCTION_ABS || function == FUNCTION_SIGN));
    return is_long ? COSTLY : SIMPLE_COST;
}

static double program_cost(const struct program *program) {
    double cost = 0;
    for (int i = 0; program && i < program->instruction_count; i++) {
        const struct instruction *instruction = &program->instructions[i];
        cost += instruction->opcode == OP_FUNCTION
                    ? function_cost(instruction->detail,
                                    program->instructions[instruction->operand[0]].dtype)
                    : SIMPLE_COST;
    }
    return cost;
}

static double work_beyond_programs(const struct step *step, double elements) {
    switch (step->kind) {
    case STEP_ZERO:
    case STEP_UPLOAD:
    case STEP_DOWNLOAD:
        return (double)step->copy.bytes / 8;
    case STEP_PEER_COPY:
        return (double)step->peer.source->bytes / 8;
    case STEP_BATCH:
        return elements * 15;
    case STEP_REDUCE:
    case STEP_SCAN:
        return elements;
    case STEP_SEARCH:
        return elements * bit_length(step->row_length) * 4;
    case STEP_FOURIER:
        return elements * bit_length(step->row_length) / 2;
    case STEP_TRANSFORM:
        return elements * bit_length(step->count) / 2;
    case STEP_SORT:
        return elements * scatter_key_bits(step->scatter) / 2;
    case STEP_SPREAD:
    case STEP_INTERPOLATE:
        return gridding_work(&step->gridding) * (double)step->row_length;
    case STEP_ACCUMULATE:
        return step->route == ROUTE_TABLE ? (double)step->scatter->key_count / 2 : 0;
    case STEP_CLAIM:
    case STEP_PULL:
        return (double)step->scatter->key_count / 2;
    default:
        return 0;
    }
}

static double product_work(const struct step *step) {
    const struct product *product = &step->product;
    double depth = (double)product->depth;
    return (double)product->batch * depth *
               ((double)product->rows * program_cost(step->keys) +
                (double)product->columns * program_cost(step->values)) +
           (double)step->count * (1 + depth * term_cost(program_dtype(step->values)));
}

double step_work(const struct step *step) {
    if (step->kind == STEP_PRODUCT)
        return product_work(step);
    double rows = (double)(step->kind == STEP_PULL ? lesser(step->count, step->scatter->key_count)
                           : step->kind == STEP_SAMPLE ? 1
                                                       : step->count);
    double elements =
        step->kind == STEP_SEARCH ? rows : rows * (double)greater(1, step->row_length);
    /* Starting an instruction is like a few dozen more elements. */
    return program_cost(step->keys) * ((step->kind == STEP_FOURIER ? elements : rows) + 32) +
           program_cost(step->values) * (elements + 32) +
           program_cost(step_program(step, ROLE_POSITIONS)) *
               (step->kind == STEP_REDUCE ? rows : elements) +
           work_beyond_programs(step, elements);
}
