/* The grammar of expressions, on which that of statements builds. */
#pragma once

#include "proto/syntax/cursor.h"

rule parse_expression, parse_argument;
/* Gives `list` the items up to the closing bracket, and takes that. */
struct syntax *parse_items(struct parser *parser, struct syntax *list, rule *item,
                           const char *closing);
