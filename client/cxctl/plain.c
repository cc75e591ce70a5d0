/* Keeps to printable ASCII. */
#include "client/cxctl/plain.h"

int write_plain(FILE *file, const char *text) {
    int width = 0;
    for (; text[width]; width++) {
        if (file)
            fputc(text[width] >= ' ' && text[width] <= '~' ? text[width] : '?', file);
    }
    return width;
}

struct size_text size_format(double bytes) {
    const char *unit = "BKMGTPE";
    for (; bytes >= 1000 && unit[1]; unit++)
        bytes /= 1024;
    struct size_text text;
    snprintf(text.string, sizeof text.string, "%.*f%c", *unit != 'B' && bytes < 100, bytes, *unit);
    return text;
}
