/* The stages of reading a Matrix Market file. On PLAIT_BAD_FILE, `line` is where the fault is. */
#ifndef IO_MARKET_H
#define IO_MARKET_H

#include "core/queue.h"
#include "io/source.h"
#include "plait/io.h"

/* The banner's words, indexed by plait_field and plait_symmetry. */
extern const char *const field_words[5], *const symmetry_words[5];

typedef struct market_file {
    source source;
    int64_t line; /* The next to be read, from 1. */
    plait_file_info info;
    bool is_vector; /* Its entries have one index. */
    /* COO on the host, with room for every listed entry and its mirror image. */
    plait_storage entries;
} market_file;

/* Reads up to the size line, and fills `info` and `is_vector`. */
plait_status read_header(market_file *f);

/* Reads the listed entries into `entries`, on the threads of a CPU queue. An array file gives values alone.
 */
plait_status read_entries(plait_queue *q, market_file *f);

#endif
