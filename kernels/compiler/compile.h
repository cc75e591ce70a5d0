/* From a text to an executable. It is a pure function of the text, the options, and the operands'
 * types, but for the numbers that it pins. */
#pragma once

#include "kernels/compiler/ir/context.h"
#include "kernels/compiler/operand.h"
#include "kernels/compiler/source.h"

/* End the result with `arena_release`. */
struct executable *compile(const struct source *source, const struct operands *operands,
                           const struct compile_options *options, struct error *error);
/* Puts the statement's number before the message, if there are several. Returns false. */
bool fail_in_statement(const struct source *source, int statement, struct error *error);
