#include "text.h"

/* The bytes of the UTF-8 character at p; 0 if it is malformed. */
static int character_length(const unsigned char *p)
{
    const int length = *p < 0x80 ? 1 : *p < 0xc2 ? 0 : *p < 0xe0 ? 2 : *p < 0xf0 ? 3 : *p < 0xf5 ? 4 : 0;
    const int least = *p == 0xe0   ? 0xa0
                      : *p == 0xf0 ? 0x90
                                   : 0x80,
              most = *p == 0xed   ? 0x9f
                     : *p == 0xf4 ? 0x8f
                                  : 0xbf;
    for (int i = 1; i < length; i++)
        if (p[i] < (i == 1 ? least : 0x80) || p[i] > (i == 1 ? most : 0xbf))
            return 0;
    return length;
}

void print_json_text(FILE *out, const char *text)
{
    fputc('"', out);
    for (const unsigned char *p = (const unsigned char *)text; *p;) {
        const int length = character_length(p);
        if (length == 0 || *p < ' ')
            fprintf(out, "\\u%04x", length ? *p : 0xfffd);
        else
            fprintf(out, "%s%.*s", *p == '"' || *p == '\\' ? "\\" : "", length, (const char *)p);
        p += length ? length : 1;
    }
    fputc('"', out);
}

void print_plain_text(FILE *out, const char *text)
{
    for (const unsigned char *p = (const unsigned char *)text; *p; p++)
        fputc(*p < ' ' || *p == 0x7f ? '?' : *p, out);
}
