/* Programs for the plain arrays that the planner keeps in scratch. Each returns NULL on failure. */
#pragma once

#include "kernels/compiler/ir/program.h"

/* Gives what a sum starts from: a zero, negative where that exists. */
const struct program *program_of_zeros(struct arena *arena, int64_t count, enum dtype dtype,
                                       struct error *error);
const struct program *program_casting(struct arena *arena, const struct program *program,
                                      enum dtype dtype, struct error *error);

/* All of a buffer, as elements of `dtype`. */
const struct place *place_of_buffer(struct arena *arena, struct buffer *buffer, enum dtype dtype,
                                    struct error *error);
/* Accepts NULL. */
const struct program *program_loading(struct arena *arena, const struct place *place,
                                      struct error *error);
