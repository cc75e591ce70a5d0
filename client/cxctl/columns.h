/* Lays out tables for people. */
#pragma once

#include "client/cxctl/plain.h"

#include <jansson.h>

/* As `write_plain`. */
int write_cell(FILE *file, const json_t *value);

/* `rows` is a list of objects, of which the first one's keys are the headings. */
void write_table(FILE *file, const json_t *rows);
