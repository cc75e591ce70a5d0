/* Finds the memory that a step uses. */
#include "kernels/compiler/ir/step.h"

void step_visit_buffers(const struct step *step, buffer_visitor *visit, void *context) {
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        const struct program *program = step_program(step, role);
        for (int i = 0; program && program->access_count && i < program->instruction_count; i++) {
            const struct instruction *instruction = &program->instructions[i];
            if (instruction->opcode == OP_LOAD || instruction->opcode == OP_STORE)
                visit(program->accesses[instruction->detail].buffer,
                      instruction->opcode == OP_STORE, context);
        }
    }
    for (int i = 0; i < MAX_STEP_OPERANDS && step->operands[i]; i++)
        visit(step->operands[i]->access.buffer, false, context);
    if (step->target)
        visit(step->target->access.buffer, true, context);
}
