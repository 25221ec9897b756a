#include "png.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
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

/* The image goes into a new file beside the one that the path leads to, and then takes its place. */
void write_png(const char *path, const uint8_t *pixels, int width, int height)
{
    char resolved[PATH_MAX];
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        quit(EXIT_FAILURE, "%s is not a regular file", path);
    if (exists && (access(path, W_OK) != 0 || !realpath(path, resolved)))
        quit(EXIT_FAILURE, "%s: %s", path, strerror(errno));
    const char *target = exists ? resolved : path;
    char *temporary = must_alloc((int64_t)strlen(target) + 32, 1);
    sprintf(temporary, "%s.plait-%d", target, (int)getpid());
    unlink(temporary); /* In a container, a run that was killed had the same number. */
    FILE *file = fopen(temporary, "wbx");
    if (!file)
        quit(EXIT_FAILURE, "%s: %s", path, strerror(errno));
    if (exists)
        fchmod(fileno(file), old.st_mode & 0777);
    write_image(file, pixels, width, height);
    const bool failed = fflush(file) != 0 || ferror(file) || fsync(fileno(file)) != 0;
    if (fclose(file) != 0 || failed || rename(temporary, target) != 0) {
        const int cause = errno;
        unlink(temporary);
        quit(EXIT_FAILURE, "%s: %s", path, strerror(cause));
    }
    free(temporary);
}
