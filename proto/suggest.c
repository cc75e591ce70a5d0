/* Counts the slips between two names: a letter added, dropped or changed, or two swapped. */
#include "proto/suggest.h"

#include <ctype.h>
#include <stdint.h>

#include "proto/limits.h"

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t distance_between(struct text a, struct text b) {
    uint8_t slips[MAX_NAME_LENGTH + 1][MAX_NAME_LENGTH + 1];
    for (size_t i = 0; i <= a.length; i++) {
        for (size_t j = 0; j <= b.length; j++) {
            size_t fewest = i + j;
            if (i > 0 && j > 0)
                fewest = least(least(slips[i - 1][j], slips[i][j - 1]) + 1,
                               slips[i - 1][j - 1] + !same_letter(a.start[i - 1], b.start[j - 1]));
            if (i > 1 && j > 1 && same_letter(a.start[i - 1], b.start[j - 2]) &&
                same_letter(a.start[i - 2], b.start[j - 1]))
                fewest = least(fewest, slips[i - 2][j - 2] + 1);
            slips[i][j] = (uint8_t)fewest;
        }
    }
    return slips[a.length][b.length];
}

/* A slip is allowed for every three letters. From three letters on, a name's start will do too. */
void suggestion_offer(struct suggestion *suggestion, const char *name) {
    struct text typed = suggestion->typed, offered = text_of(name);
    if (typed.length > MAX_NAME_LENGTH || offered.length > MAX_NAME_LENGTH || text_is(typed, name))
        return;
    size_t distance = distance_between(typed, offered);
    bool near = 3 * distance <= typed.length || 3 * distance <= offered.length ||
                (typed.length >= 3 && strncmp(name, typed.start, typed.length) == 0);
    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}
