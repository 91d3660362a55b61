/* What a shared library exports for qualify to judge its top-p kernel. It is C99, and needs no
 * other file of this project. docs/reference/own-kernel.md has an example. */
#ifndef QUALIFY_TOP_P_ABI_H
#define QUALIFY_TOP_P_ABI_H

/* NOLINTBEGIN: this is C, which has other conventions */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Raised whenever a struct below changes. `abi` stays the first field of the kernel's. */
#define QUALIFY_TOP_P_ABI 1

#define QUALIFY_HOST_MEMORY 0
#define QUALIFY_DEVICE_MEMORY 1 /* of the current CUDA device */

/* Row r starts at r * row_stride in both `logits` and `output`, and row 0 is aligned to 16 bytes.
 * For each token the kernel writes the logit's own bits, or -inf. It writes nothing else. */
struct qualify_top_p_batch {
  const float* logits;
  float* output;
  const float* p;      /* one for each row */
  uint64_t row_stride; /* in floats, and at least `vocabulary` */
  uint32_t vocabulary;
  uint32_t rows;
};

struct qualify_top_p_kernel {
  uint32_t abi;      /* QUALIFY_TOP_P_ABI */
  uint32_t memory;   /* where the batch's three arrays must be */
  const char* build; /* compiler, flags, commit: part of the kernel's identity. May be NULL */
  /* Returns 0 on success. Work on a GPU may still be running: qualify waits for the device. */
  int (*run)(const struct qualify_top_p_batch* batch);
};

/* The one symbol that the library defines. */
__attribute__((visibility("default"))) const struct qualify_top_p_kernel* qualify_top_p(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
