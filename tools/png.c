#include "png.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "command.h"

static void write_chunk(FILE *file, const char name[4], const void *data, size_t bytes)
{
    const uint32_t length = htonl((uint32_t)bytes);
    const uint32_t check = htonl((uint32_t)crc32(crc32(0, (const Bytef *)name, 4), data, (uInt)bytes));
    fwrite(&length, sizeof length, 1, file);
    fwrite(name, 4, 1, file);
    fwrite(data, 1, bytes, file);
    fwrite(&check, sizeof check, 1, file);
}

static void write_image(FILE *file, const uint8_t *pixels, int width, int height)
{
    const size_t line = (size_t)width + 1; /* A zero in front says that it is not filtered. */
    uLongf packed_bytes = compressBound(line * (size_t)height);
    uint8_t *lines = must_alloc(height, line), *packed = must_alloc((int64_t)packed_bytes, 1);
    for (size_t y = 0; y < (size_t)height; y++)
        memcpy(lines + y * line + 1, pixels + y * (size_t)width, (size_t)width);
    if (compress(packed, &packed_bytes, lines, line * (size_t)height) != Z_OK)
        quit(EXIT_FAILURE, "out of memory");
    uint8_t header[13] = {[8] = 8 /* Bits of grey. */};
    memcpy(header, (uint32_t[]){htonl((uint32_t)width), htonl((uint32_t)height)}, 8);
    fputs("\x89PNG\r\n\x1a\n", file);
    write_chunk(file, "IHDR", header, sizeof header);
    write_chunk(file, "IDAT", packed, packed_bytes);
    write_chunk(file, "IEND", "", 0);
    free(lines);
    free(packed);
}

void write_png(const char *path, const uint8_t *pixels, int width, int height)
{
    struct stat old;
    const bool in_place = lstat(path, &old) == 0 && !S_ISREG(old.st_mode); /* A device, pipe or link. */
    char *temporary = must_alloc((int64_t)strlen(path) + 32, 1);
    sprintf(temporary, "%s.%d.part", path, (int)getpid());
    FILE *file = in_place ? fopen(path, "wb") : fopen(temporary, "wbx");
    if (!file)
        quit(EXIT_FAILURE, "%s: %s", path, strerror(errno));
    write_image(file, pixels, width, height);
    const bool failed = ferror(file);
    if (fclose(file) != 0 || failed || (!in_place && rename(temporary, path) != 0)) {
        const int cause = errno;
        unlink(temporary);
        quit(EXIT_FAILURE, "%s: %s", path, strerror(cause));
    }
    free(temporary);
}
