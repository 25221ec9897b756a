#include "io/source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { DEFLATE_MAX_RATIO = 1032 };

plait_status open_source(source *s, const char *path)
{
    *s = (source){.most_bytes = INT64_MAX};
    TRY(host_alloc(&s->rest, CHUNK_BYTES));
    s->file = gzopen(path, "rbe");
    if (!s->file)
        return fail(errno == ENOMEM ? PLAIT_NO_MEMORY : PLAIT_IO_ERROR, "%s", strerror(errno));
    gzbuffer(s->file, MAX_LINE / 4);
    struct stat about;
    if (stat(path, &about) == 0 && S_ISREG(about.st_mode) && about.st_size < INT64_MAX / DEFLATE_MAX_RATIO)
        s->most_bytes = about.st_size * (gzdirect(s->file) ? 1 : DEFLATE_MAX_RATIO);
    return PLAIT_OK;
}

void close_source(source *s)
{
    if (s->file)
        gzclose_r(s->file);
    free(s->rest);
}

static plait_status check_stream(source *s)
{
    int code;
    const char *text = gzerror(s->file, &code), *cause = strrchr(text, ':'); /* zlib puts the path first. */
    cause = cause ? cause + 2 : text;
    if (code == Z_OK)
        return PLAIT_OK;
    if (code == Z_ERRNO || code == Z_MEM_ERROR)
        return fail(code == Z_ERRNO ? PLAIT_IO_ERROR : PLAIT_NO_MEMORY, "%s", cause);
    return fail(PLAIT_BAD_FILE, "the gzip data is damaged or cut short from here on (%s)", cause);
}

plait_status next_chunk(source *s, char *text, int64_t *bytes)
{
    int64_t have = s->rest_bytes;
    memcpy(text, s->rest, (size_t)have);
    if (!s->ended) {
        const int64_t wanted = CHUNK_BYTES - have, got = gzread(s->file, text + have, (unsigned)wanted);
        TRY(check_stream(s));
        have += got;
        s->ended = got < wanted;
    }
    int64_t whole = have;
    if (!s->ended) {
        whole -= text[whole - 1] == '\r'; /* Its LF may be still to come. */
        while (whole > 0 && !is_line_end(text[whole - 1]))
            whole--;
        if (whole == 0)
            return fail(PLAIT_BAD_FILE, "the line is longer than the limit of %d bytes", MAX_LINE);
    } else if (have > 0 && !is_line_end(text[have - 1])) {
        text[have++] = '\n';
        whole = have;
    }
    s->rest_bytes = have - whole;
    memcpy(s->rest, text + whole, (size_t)s->rest_bytes);
    memset(text + whole, 0, TEXT_SLACK);
    *bytes = whole;
    return PLAIT_OK;
}

void put_back(source *s, const char *text, int64_t bytes)
{
    memmove(s->rest + bytes, s->rest, (size_t)s->rest_bytes);
    memcpy(s->rest, text, (size_t)bytes);
    s->rest_bytes += bytes;
}

/* Spells the character at p, and returns its length. */
static size_t spell_character(const char *p, char spelling[24])
{
    /* What editors, web pages and terminals slip into text unseen. */
    static const char *const names[][2] = {{"\xc2\xa0", "no-break space"},      {"\xa0", "no-break space"},
                                           {"\xe2\x88\x92", "Unicode minus"},   {"\xe2\x80\x93", "en dash"},
                                           {"\xef\xbb\xbf", "byte-order mark"}, {"\033", "escape"}};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (strncmp(p, names[i][0], strlen(names[i][0])) == 0) {
            snprintf(spelling, 24, "<%s>", names[i][1]);
            return strlen(names[i][0]);
        }
    snprintf(spelling, 24, *p > ' ' && *p <= '~' ? "%c" : *p ? "<0x%02x>" : "<zero byte>", (unsigned char)*p);
    return 1;
}

excerpt word_at(const char *p)
{
    excerpt e = {{0}};
    for (size_t used = 0; !is_blank(*p) && !is_line_end(*p);) {
        char spelling[24];
        p += spell_character(p, spelling);
        if (used + strlen(spelling) >= sizeof e.text)
            break;
        used = (size_t)(stpcpy(e.text + used, spelling) - e.text);
    }
    return e;
}
