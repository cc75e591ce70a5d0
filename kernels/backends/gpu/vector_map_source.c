/* Writes a vector map's program in two halves, its early loads and the rest, so that no branch in
 * the arithmetic of one element can hold back the loads of the next. */
#include "kernels/backends/gpu/writer.h"
#include "kernels/compiler/ir/transposition.h"

static void write_coordinates(const struct writer *writer) {
    for (int axis = writer->program->rank - 1; axis > 0; axis--)
        fprintf(writer->out, "    index_t c%d = divide_down(c0, a.words[%d], a.words[%d]);\n", axis,
                writer->base + axis, writer->reciprocals + axis);
}

/* A position fits index_t, so its terms may wrap there. */
static void write_position(const struct writer *writer, const struct instruction *affine) {
    int word = writer->base + writer->program->rank + affine->word;
    fprintf(writer->out, "(index_t)a.words[%d].integer", word);
    for (int axis = 0; axis < writer->program->rank; axis++)
        fprintf(writer->out, " + (index_t)a.words[%d].integer * c%d", word + 1 + axis, axis);
}

/* Declares the early loads in `mask` as members of a struct, or else fills those. */
static void write_early_loads(const struct writer *writer, unsigned mask, bool as_members) {
    const struct program *program = writer->program;
    unsigned next = 1;
    for (int i = 0; i < program->instruction_count; i++) {
        const struct instruction *load = &program->instructions[i];
        unsigned bit = load_affine(program, load) ? next : 0;
        next += bit;
        if (!(mask & bit))
            continue;
        const char *bundle = writer->launch->variant.vector_map.repeated & bit ? "1" : "BUNDLE";
        if (as_members) {
            write_stored_type(writer, &program->accesses[load->detail]);
            fprintf(writer->out, "::bundle<%s> r%d;\n", bundle, i);
            continue;
        }
        fprintf(writer->out, "    loaded.r%d = ", i);
        write_stored(writer, load);
        fprintf(writer->out, ".load_bundle<%s>(", bundle);
        write_position(writer, &program->instructions[load->operand[0]]);
        fputs(");\n", writer->out);
    }
}

static void write_operands(const struct writer *writer, const char *name, unsigned mask) {
    FILE *out = writer->out;
    fprintf(out, "struct %s_t {\n", name);
    write_early_loads(writer, mask, true);
    fprintf(out, "};\nDEVICE void load_%s(const arguments &a, index_t c0, %s_t &loaded) {\n", name,
            name);
    write_coordinates(writer);
    write_early_loads(writer, mask, false);
    fputs("}\n", out);
}

bool is_place_of_draw(const struct program *program, int number) {
    const struct instruction *all = program->instructions;
    for (int i = number; all[number].opcode == OP_AFFINE && i < program->instruction_count; i++) {
        if (all[i].opcode == OP_FUNCTION && function_draws(all[i].detail) &&
            all[i].operand[0] == number)
            return true;
    }
    return false;
}

static void write_arithmetic(const struct writer *writer) {
    const struct program *program = writer->program;
    const struct vector_map *shape = &writer->launch->variant.vector_map;
    FILE *out = writer->out;
    fputs("DEVICE value_t compute(const arguments &a, index_t c0, int i, const direct_t &direct,\n"
          "                       const transposed_t &transposed) {\n",
          out);
    write_coordinates(writer);
    /* The compiler then sees which random numbers share their work, and does that once. */
    for (int i = 0; shape->draw_step && i < program->instruction_count; i++) {
        if (!is_place_of_draw(program, i))
            continue;
        fprintf(out, "    cx_int64 r%d = (", i);
        write_instruction(writer, &program->instructions[i]);
        fprintf(out, ") & -%d | %d * i;\n", shape->bundle * shape->draw_step, shape->draw_step);
    }
    fprintf(out, "    c%d += i;\n", program->rank - 1);
    unsigned bit = 1;
    for (int i = 0; i < program->instruction_count; i++) {
        const struct instruction *instruction = &program->instructions[i];
        if (shape->draw_step && is_place_of_draw(program, i))
            continue;
        fprintf(out, "    cx_%s r%d = ", dtype_names[instruction->dtype], i);
        if (load_affine(program, instruction)) {
            fprintf(out, "%s.r%d[%s]", shape->transposed & bit ? "transposed" : "direct", i,
                    shape->repeated & bit ? "0" : "i");
            bit <<= 1;
        } else {
            write_instruction(writer, instruction);
        }
        fputs(";\n", out);
    }
    fprintf(out, "    return r%d;\n}\n", program->instruction_count - 1);
}

void write_vector_map(FILE *out, const struct launch *launch) {
    const struct program *values = launch->values, *positions = &launch->target->position;
    int base = program_word_count(values);
    int reciprocals = base + program_word_count(positions) + ACCESS_WORDS;
    struct vector_map vector_map = launch->variant.vector_map;
    struct writer reading = {out, launch, values, 0, reciprocals};
    struct writer placing = {out, launch, positions, base, reciprocals + values->rank};

    fprintf(out,
            "constexpr int BUNDLE = %d, ITEMS = %d, TILE_COLUMNS = %d;\n"
            "constexpr bool COVERS_PADDING = %d;\n"
            "DEVICE index_t divide_down(index_t &flat, word extent, word reciprocal);\n",
            vector_map.bundle, vector_map.items, vector_map.tile_columns,
            vector_map.covers_padding);
    write_operands(&reading, "direct", ~vector_map.transposed);
    write_operands(&reading, "transposed", vector_map.transposed);
    write_arithmetic(&reading);
    fputs("DEVICE index_t place_of(const arguments &a, index_t c0) {\n", out);
    write_coordinates(&placing);
    fputs("    return ", out);
    write_position(&placing, positions->instructions);
    fputs(";\n}\n", out);
}
