/* A text file, plain or gzipped, handed out in chunks of whole lines. */
#ifndef IO_SOURCE_H
#define IO_SOURCE_H

#include <zlib.h>

#include "io/decimal.h"

/* The fuzz target sets a small one, so that short files have many chunks. */
#ifndef MAX_LINE
#define MAX_LINE (64 << 10)
#endif

enum {
    CHUNK_BYTES = 2 * MAX_LINE, /* A chunk and its entries stay in a core's own cache. */
    CHUNK_ROOM = CHUNK_BYTES + 1 + TEXT_SLACK
};

typedef struct source {
    gzFile file;
    int64_t most_bytes; /* That the file can hold once decompressed. */
    char *rest;         /* Read, but not yet handed out. */
    int64_t rest_bytes;
    bool ended;
} source;

/* close_source follows, whatever this returns. */
plait_status open_source(source *s, const char *path);
void close_source(source *s);

/* Fills a buffer of CHUNK_ROOM with lines, the last of which is ended too. No bytes mean the file has ended.
 * PLAIT_BAD_FILE is about the next line. */
plait_status next_chunk(source *s, char *text, int64_t *bytes);

/* Makes the end of the last chunk the start of the next. */
void put_back(source *s, const char *text, int64_t bytes);

/* ---- Within a chunk. A line ends with LF, CR LF or CR. ---- */

static inline bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool ends_word(char c)
{
    return is_blank(c) || is_line_end(c) || c == '%';
}

static inline const char *skip_blanks(const char *p)
{
    while (is_blank(*p))
        p++;
    return p;
}

/* Whether only a comment, if that, is left of the line. */
static inline bool is_spent(const char *p)
{
    return is_line_end(*p) || *p == '%';
}

static inline const char *next_line(const char *p)
{
    while (!is_line_end(*p))
        p++;
    return p + 1 + (p[0] == '\r' && p[1] == '\n');
}

/* A count or index that is a word of its own, and its end; null if there is none. It saturates. */
static inline const char *parse_count(const char *p, int64_t *count)
{
    const char *start = p += *p == '+';
    int64_t n = 0;
    for (; is_digit(*p); p++)
        n = n < INT64_MAX / 16 ? 10 * n + (*p - '0') : INT64_MAX / 2;
    *count = n;
    return p > start && ends_word(*p) ? p : NULL;
}

/* The start of a word for a message. Control characters and bytes past ASCII are named, or given in hex. */
typedef struct excerpt {
    char text[72];
} excerpt;

excerpt word_at(const char *p);

#endif
