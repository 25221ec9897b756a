/* Printing text that came from outside, such as a file's name, so that it stays text. */
#ifndef BENCH_TEXT_H
#define BENCH_TEXT_H

#include <stdio.h>

/* Quoted and escaped. A byte that is not UTF-8 becomes U+FFFD. */
void print_json_text(FILE *out, const char *text);

/* With "?" for each control character, which a terminal might obey. */
void print_plain_text(FILE *out, const char *text);

#endif
