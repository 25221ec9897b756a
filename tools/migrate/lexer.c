#include "lexer.h"

#include <string.h>

enum { LONGEST_RAW_DELIMITER = 16 };

static bool sees(const lexer *l, const char *text)
{
    return (size_t)(l->end - l->at) >= strlen(text) && memcmp(l->at, text, strlen(text)) == 0;
}

static bool at_line_end(const lexer *l)
{
    return l->at == l->end || *l->at == '\n' || *l->at == '\r';
}

/* Over one byte, or over CR LF. */
static void step(lexer *l)
{
    if (l->at == l->end)
        return;
    l->line += at_line_end(l);
    l->at += sees(l, "\r\n") ? 2 : 1;
}

/* Compilers allow blanks between the backslash and the line's end. */
static bool take_continuation(lexer *l)
{
    if (!sees(l, "\\"))
        return false;
    lexer ahead = *l;
    for (ahead.at++; sees(&ahead, " ") || sees(&ahead, "\t");)
        ahead.at++;
    if (ahead.at == ahead.end || !at_line_end(&ahead))
        return false;
    l->at = ahead.at;
    step(l);
    return true;
}

lexer start_lexer(const char *text, size_t bytes)
{
    lexer l = {text, text + bytes, 1, true, 0};
    l.at += sees(&l, "\xef\xbb\xbf") ? 3 : 0;
    return l;
}

static void skip_to_token(lexer *l)
{
    while (l->at < l->end) {
        if (sees(l, "//")) {
            while (!at_line_end(l))
                if (!take_continuation(l))
                    step(l);
        } else if (sees(l, "/*")) {
            for (l->at += 2; l->at < l->end && !sees(l, "*/");)
                step(l);
            l->at += l->at < l->end ? 2 : 0;
        } else if ((unsigned char)*l->at <= ' ') {
            l->at_line_start |= at_line_end(l);
            step(l);
        } else if (!take_continuation(l)) {
            return;
        }
    }
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_byte(char c)
{
    return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' ||
           (unsigned char)c >= 0x80;
}

/* An unclosed quote, as in prose under #if 0, ends with its line. */
static void skip_quoted(lexer *l, char closing, bool escapes)
{
    for (l->at++; !at_line_end(l) && *l->at != closing;) {
        if (take_continuation(l))
            continue;
        l->at += escapes && *l->at == '\\';
        step(l);
    }
    l->at += !at_line_end(l);
}

static void skip_raw_string(lexer *l)
{
    char closing[LONGEST_RAW_DELIMITER + 3] = ")";
    size_t length = 1;
    for (l->at++; length <= LONGEST_RAW_DELIMITER && !at_line_end(l) && *l->at != '('; l->at++)
        closing[length++] = *l->at;
    closing[length] = '"';
    while (l->at < l->end && !sees(l, closing))
        step(l);
    l->at += l->at < l->end ? strlen(closing) : 0;
}

static token_kind take_word(lexer *l)
{
    static const char *const raw_prefixes[] = {"R", "LR", "uR", "UR", "u8R"};
    const char *start = l->at;
    const bool is_number = is_digit(*start);
    while (l->at < l->end &&
           (is_name_byte(*l->at) || (is_number && (*l->at == '.' || (*l->at == '\'' && l->at + 1 < l->end &&
                                                                     is_name_byte(l->at[1]))))))
        l->at++;
    const token word = {.text = start, .length = (size_t)(l->at - start)};
    for (size_t i = 0; sees(l, "\"") && i < sizeof raw_prefixes / sizeof raw_prefixes[0]; i++)
        if (token_is(word, raw_prefixes[i])) {
            skip_raw_string(l);
            return TOKEN_LITERAL;
        }
    return is_number ? TOKEN_LITERAL : TOKEN_NAME;
}

static token_kind take_token(lexer *l)
{
    static const char *const operators[] = {"<<<", "##", "->", "==", "::"};
    if (l->at == l->end)
        return TOKEN_END;
    if (l->toward_header == 2 && (*l->at == '<' || *l->at == '"')) {
        skip_quoted(l, *l->at == '<' ? '>' : '"', false);
        return TOKEN_HEADER;
    }
    if (*l->at == '"' || *l->at == '\'') {
        skip_quoted(l, *l->at, true);
        return TOKEN_LITERAL;
    }
    if (is_name_byte(*l->at))
        return take_word(l);
    size_t length = 1;
    for (size_t i = 0; i < sizeof operators / sizeof operators[0]; i++)
        length = sees(l, operators[i]) ? strlen(operators[i]) : length;
    l->at += length;
    return TOKEN_PUNCTUATION;
}

token next_token(lexer *l)
{
    skip_to_token(l);
    token t = {.text = l->at, .line = l->line, .starts_line = l->at_line_start};
    l->toward_header = t.starts_line ? 0 : l->toward_header;
    t.kind = take_token(l);
    t.length = (size_t)(l->at - t.text);
    l->at_line_start = false;
    l->toward_header = t.starts_line && token_is(t, "#")                 ? 1
                       : l->toward_header == 1 && token_is(t, "include") ? 2
                                                                         : 0;
    return t;
}

bool token_is(token t, const char *text)
{
    return t.length == strlen(text) && memcmp(t.text, text, t.length) == 0;
}
