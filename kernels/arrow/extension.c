/* Arrow extension types, which give stored values a meaning of their own. */
#include "arrow/type.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *text;
    size_t size;
} counted_text;

static counted_text next_text(const char **cursor) {
    const counted_text next = {*cursor + 4, sj_load(*cursor, 0, 4)};
    *cursor = next.text + next.size;
    return next;
}

/* The value for the key `wanted`, or an empty text. Arrow metadata is a 32-bit count of entries,
 * then each key and value behind its 32-bit length. */
static counted_text find_metadata(const char *metadata, const char *wanted) {
    const char *cursor = metadata ? metadata + 4 : NULL;
    for (size_t entries = metadata ? sj_load(metadata, 0, 4) : 0; entries > 0; entries--) {
        const counted_text key = next_text(&cursor), value = next_text(&cursor);
        if (key.size == strlen(wanted) && memcmp(key.text, wanted, key.size) == 0)
            return value;
    }
    return (counted_text){"", 0};
}

enum { ESCAPE_SIZE = sizeof "%00" - 1 };

/* Copies text, writing '%' and any byte below `lowest` or above '~' as %XX, so that different texts
 * stay different. Returns the end. Spaces are escaped in a name, because a space separates it from
 * the parameters. */
static char *write_escaped(char *to, counted_text from, unsigned char lowest) {
    for (size_t i = 0; i < from.size; i++) {
        const unsigned char byte = (unsigned char)from.text[i];
        if (byte >= lowest && byte <= '~' && byte != '%')
            *to++ = (char)byte;
        else
            to += snprintf(to, ESCAPE_SIZE + 1, "%%%02X", byte);
    }
    return to;
}

bool sj_read_extension(const char *metadata, char **extension) {
    const counted_text name = find_metadata(metadata, "ARROW:extension:name");
    const counted_text parameters = find_metadata(metadata, "ARROW:extension:metadata");
    *extension =
        name.size ? malloc(ESCAPE_SIZE * (name.size + parameters.size) + sizeof " ") : NULL;
    if (!*extension)
        return !name.size;
    char *end = write_escaped(*extension, name, '!');
    if (parameters.size)
        *end++ = ' ';
    *write_escaped(end, parameters, ' ') = '\0';
    return true;
}
