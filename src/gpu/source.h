/* The embedded kernel files: what they say about themselves, and the text that a compiler gets. */
#ifndef GPU_SOURCE_H
#define GPU_SOURCE_H

#include "gpu/gpu.h"

typedef struct kernel_file {
    const char *name, *text;
} kernel_file;

/* Every file of kernels/, ended by a null name. The build writes it, with this macro. */
extern const kernel_file kernel_files[];
#define EMBED_TEXT(symbol, path)                                                               \
    __asm__(".pushsection .rodata\n" #symbol ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char symbol[] __attribute__((visibility("hidden")))

/* A file with every choice made. A type or width that it is not compiled per is 0. */
typedef struct program_key {
    const kernel_file *file;
    plait_type type;
    int index_bits;
    int variants[MAX_VARIANTS];
} program_key;

/* `axis` is "type" or "index". */
bool is_compiled_per(const kernel_file *file, const char *axis);

/* The n-th combination that the file lists, or false past the last. A file with no variants has one. */
bool nth_variant(const kernel_file *file, int n, int values[MAX_VARIANTS]);

/* Refuses an unknown file and an unlisted variant. */
plait_status program_key_of(const gpu_kernel *kernel, program_key *key);

/* Such as "spmv.cl double int32 LANES=4". */
void name_program(const program_key *key, char *name, size_t size);

/* The whole program, with its macros defined and its includes in place. The caller frees it. */
plait_status program_text(const program_key *key, const gpu_facts *facts, char **text);

typedef enum parameter_kind {
    INT32_PARAMETER,
    UINT32_PARAMETER,
    INT64_PARAMETER,
    REAL_PARAMETER,
    POINTER_PARAMETER,
    FACTOR_PARAMETER,
    STRUCT_PARAMETER
} parameter_kind;

typedef struct signature {
    bool has_team;          /* It comes first, and is not counted. */
    bool follows_addresses; /* Some array holds pointers. */
    int count;
    parameter_kind kinds[MAX_KERNEL_ARGUMENTS];
} signature;

/* Reads a kernel's parameter list from program_text's result. */
plait_status read_signature(const program_key *key, const char *text, const char *kernel, signature *s);

#endif
