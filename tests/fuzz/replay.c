/* Gives a fuzz target each file named, and every start of it, with no need for libFuzzer. */
#include <string.h>

#include "fuzz.h"

int main(int argc, char **argv)
{
    require(argc > 1);
    for (int i = 1; i < argc; i++) {
        static uint8_t whole[1 << 16];
        FILE *file = fopen(argv[i], "rb");
        require(file);
        const size_t size = fread(whole, 1, sizeof whole, file);
        require(feof(file) && fclose(file) == 0);
        fprintf(stderr, "%s\n", argv[i]);
        for (size_t start = 1; start <= size; start++) {
            uint8_t *data = malloc(start); /* Of the exact size, so that a sanitizer sees a read past it. */
            require(data);
            LLVMFuzzerTestOneInput(memcpy(data, whole, start), start);
            free(data);
        }
    }
    return 0;
}
