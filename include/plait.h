/* Plait: dense and sparse linear algebra in four precisions, on CPUs and GPUs. This is the header to include.
 *
 *     plait_queue *q;
 *     plait_sparse *a;
 *     plait_queue_create(&q, "cpu");
 *     plait_sparse_create(q, &a, PLAIT_CSR(rows, cols, entries, offsets, columns, values));
 *     plait_spmv(q, plait_real(1), plait_whole(a), PLAIT_VEC(x, cols), plait_real(0), PLAIT_VEC(y, rows));
 *
 * Every operation keeps these rules, on every device:
 *
 * - It returns a status, and on failure plait_message() names the cause. A refused call changes nothing.
 *   One that runs out of memory leaks nothing, and leaves its inputs and the queue as they were, but may have
 *   written part of its output.
 * - Its arrays lie in memory that the queue's device can reach. Nothing is copied there for you.
 * - It runs in the order of its queue, and may return before it has finished. A fault on the device is
 *   reported by the next call that waits.
 * - Its operands have one element type, and need no alignment beyond that type's.
 * - With alpha zero the inputs that alpha scales are never read; with beta zero the output is never read.
 * - Padding between the elements of a view is never used or written.
 * - Empty operands are legal, and their arrays may be null.
 * - An output may share no element with an input, unless its contract says so. Disjoint parts of one array
 *   are fine.
 * - The same call gives the same bits on the same device and settings.
 */
#ifndef PLAIT_H
#define PLAIT_H

#include "plait/batch.h"
#include "plait/convert.h"
#include "plait/factor.h"
#include "plait/io.h"
#include "plait/level1.h"
#include "plait/level3.h"
#include "plait/queue.h"
#include "plait/solve.h"
#include "plait/sparse.h"
#include "plait/spgemm.h"
#include "plait/spmm.h"
#include "plait/spmv.h"
#include "plait/status.h"
#include "plait/transpose.h"
#include "plait/view.h"

#endif
