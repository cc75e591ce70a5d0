/* Splits a stream at LF, CRLF and CR. Numbers are ASCII, so only UTF-16 needs decoding. */
#include "client/formats/lines.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

static bool decode_utf16(struct lines *lines, struct error *error) {
    size_t left = 0;
    while (!feof(lines->file) && !ferror(lines->file) &&
           reserve((void **)&lines->text, &lines->capacity, left + BUFSIZ, error))
        left += fread(lines->text + left, 1, BUFSIZ, lines->file);
    char *from = lines->text, *to = lines->decoded = malloc(2 * left + 1);
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    bool whole = feof(lines->file) && to && !iconv(decoder, &from, &left, &to, &(size_t){2 * left});
    iconv_close(decoder);
    lines->file = whole ? fmemopen(lines->decoded, (size_t)(to - lines->decoded), "r") : NULL;
    return lines->file || FAIL(error, ERROR_INVALID, "its UTF-16 is damaged or cut short");
}

bool lines_next(struct lines *lines, const char *expected, struct error *error) {
    /* UTF-16's byte-order mark starts with one of two bytes that UTF-8 never has. */
    int byte = lines->number++ == 0 ? ungetc(getc(lines->file), lines->file) : 0;
    if (byte >= 0xfe && !decode_utf16(lines, error))
        return false;
    size_t length = 0;
    for (lines->spaces = 0;; lines->bytes_read++) {
        if (!reserve((void **)&lines->text, &lines->capacity, length + 1, error))
            return false;
        byte = getc_unlocked(lines->file);
        if (byte <= 0 || byte == '\n' || byte == '\r')
            break;
        lines->spaces += byte == ' ';
        if (byte != '\x1a' && !(byte == ' ' && length > 0 && lines->text[length - 1] == ' '))
            lines->text[length++] = (char)byte;
        char *last = length >= 3 && byte >= 0x80 ? lines->text + length - 3 : "";
        /* The typeset minus and the full-width forms, from U+FF01, spell numbers too. */
        if (strncmp(last, "\u2212", 3) == 0 || (strncmp(last, "\xef\xbc", 2) == 0 && byte > 0x80))
            length -= 2, *last = (char)(*last == '\xe2' ? '-' : byte - 0x60);
        length -= strncmp(last, "\ufeff", 3) == 0 ? 3 : 0;
    }
    lines->text[length] = '\0';
    lines->ended = length == 0 && byte == EOF;
    if (byte == '\r' && (byte = getc(lines->file)) != '\n')
        ungetc(byte, lines->file);
    if (lines->number == 1 && !check_not_foreign(text_of(lines->text), expected, error))
        return false;
    if (byte == '\0')
        return FAIL_AT(lines->number,
                       "a NUL byte: it is binary, or UTF-16 with no byte-order mark");
    return !ferror(lines->file) || read_failed(lines->file, "text", error);
}

void lines_release(struct lines *lines) {
    if (lines->decoded && lines->file)
        fclose(lines->file);
    free(lines->decoded);
    free(lines->text);
}
