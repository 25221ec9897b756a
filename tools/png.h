#ifndef TOOLS_PNG_H
#define TOOLS_PNG_H

#include <stdint.h>

/* Writes 8-bit grey pixels, listed by rows, or quits. If writing fails, a file that was there stays whole. */
void write_png(const char *path, const uint8_t *pixels, int width, int height);

#endif
