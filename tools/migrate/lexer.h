/* Tokens of C, C++ and CUDA source, as ranges of its bytes. Any bytes at all can be cut into tokens, and the
 * tokens cover them in order, so whatever is not replaced stays exactly as it was. */
#ifndef MIGRATE_LEXER_H
#define MIGRATE_LEXER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum token_kind {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_HEADER, /* The file of an #include, with its quotes or brackets. */
    TOKEN_LITERAL,
    TOKEN_PUNCTUATION
} token_kind;

typedef struct token {
    token_kind kind;
    const char *text;
    size_t length;
    int64_t line;
    bool starts_line; /* Of the preprocessor's, which continuations join. */
} token;

typedef struct lexer {
    const char *at, *end;
    int64_t line;
    bool at_line_start;
    int toward_header; /* How many of "#" and "include" have just been seen. */
} lexer;

lexer start_lexer(const char *text, size_t bytes);

/* Passes over white space and comments. */
token next_token(lexer *l);

bool token_is(token t, const char *text);

#endif
