/* Spells text and sizes for people. */
#pragma once

#include <stdio.h>

/* Returns the width of what it writes; a NULL `file` only measures. Any byte but
 * printable ASCII is written as `?`, so that no name can steer a terminal. */
int write_plain(FILE *file, const char *text);

/* In powers of 1024, such as 39.6M. Use `size_format(bytes).string`. */
struct size_text {
    char string[16];
};

struct size_text size_format(double bytes);
