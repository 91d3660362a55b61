/* llama.cpp's own top-p sampler, called through libllama. It needs no model. With PREFIX as the
 * folder that llama.cpp is installed in:
 *
 *   cc -O2 -shared -fPIC -Ikernels/include -I$PREFIX/include adapters/llama_cpp.c \
 *     -L$PREFIX/lib -Wl,-rpath,$PREFIX/lib -lllama -o llama_cpp.so
 */
#include <llama.h>
#include <math.h>
#include <qualify/top_p_abi.h>
#include <stdlib.h>

static void mask_row(const float* logits, float p, uint32_t vocabulary, llama_token_data* tokens,
                     float* output) {
  for (uint32_t id = 0; id < vocabulary; ++id) {
    tokens[id] = (llama_token_data){.id = (llama_token)id, .logit = logits[id]};
    output[id] = -INFINITY;
  }
  llama_token_data_array candidates = {.data = tokens, .size = vocabulary, .selected = -1};
  const size_t min_keep = 1;
  struct llama_sampler* sampler = llama_sampler_init_top_p(p, min_keep);
  llama_sampler_apply(sampler, &candidates);
  /* The sampler may have pointed `data` at memory of its own, so it is freed last. */
  for (size_t kept = 0; kept < candidates.size; ++kept) {
    output[candidates.data[kept].id] = candidates.data[kept].logit;
  }
  llama_sampler_free(sampler);
}

static int run(const struct qualify_top_p_batch* batch) {
  llama_token_data* tokens = malloc(batch->vocabulary * sizeof *tokens);
  if (tokens == NULL) {
    return 1;
  }
  for (uint32_t row = 0; row < batch->rows; ++row) {
    const uint64_t start = row * batch->row_stride;
    mask_row(batch->logits + start, batch->p[row], batch->vocabulary, tokens,
             batch->output + start);
  }
  free(tokens);
  return 0;
}

const struct qualify_top_p_kernel* qualify_top_p(void) {
  static const struct qualify_top_p_kernel kernel = {QUALIFY_TOP_P_ABI, QUALIFY_HOST_MEMORY,
                                                     "cc " __VERSION__, run};
  return &kernel;
}
