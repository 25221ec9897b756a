/* Sizes that the dense triangular kernels and their host agree on. */
#ifndef TRSM_SHAPE_H
#define TRSM_SHAPE_H

/* Rows in a step of the panel kernel. Complex doubles are `bulky`. */
#define PANEL_STEP(bulky) ((bulky) ? 8 : 16)

/* Rows in a link of the chain kernel. */
#define CHAIN_ROWS(warp) ((warp) < 32 ? (warp) : 32)

#endif
