/* What matio leaves unchecked in version 5, where it reads on past a cut or damaged variable. */
#pragma once

#include <matio.h>

#include "client/formats/input.h"

/* Fails unless the variables' lengths add up to the file's. */
bool find_version(FILE *file, enum mat_ft *version, struct error *error);
/* Fails unless variable `index` stores `count` elements, and matches its checksum if it has one. */
bool check_variable(FILE *file, int index, int64_t count, struct error *error);
