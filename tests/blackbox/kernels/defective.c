/* A right top-p kernel, by radix selection, with the one defect that $DEFECT names. */
#include <float.h>
#include <math.h>
#include <qualify/top_p_abi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char* defect = "";

static bool has(const char* name) {
  return strcmp(defect, name) == 0;
}

struct row {
  const float* logits;
  uint32_t size;
  uint32_t* keys; /* rise with the logit */
  double* weights;
  float maximum;
  uint32_t finite;
  double total;
};

/* Keeps the keys above `key`, and the first `ties` tokens at it. */
struct cut {
  uint32_t key;
  uint32_t ties;
};

static void weigh(struct row* row) {
  const bool orders_zeros = has("orders_zeros");
  const float least_size = has("flushes_subnormals") ? FLT_MIN : 0;
  const uint32_t key_mask = has("merges_near_ties") ? ~1U : ~0U;
  const double least_weight = has("ignores_the_tail") ? 1e-5 : 0;
  for (uint32_t id = 0; id < row->size; ++id) {
    float logit = orders_zeros ? row->logits[id] : row->logits[id] + 0.0F;
    logit = fabsf(logit) < least_size ? 0 : logit;
    uint32_t bits;
    memcpy(&bits, &logit, sizeof bits);
    row->keys[id] = (bits >> 31 ? ~bits : bits | 0x80000000U) & key_mask;
    row->maximum = logit > row->maximum ? logit : row->maximum;
    row->finite += isfinite(logit) ? 1 : 0;
  }
  for (uint32_t id = 0; id < row->size; ++id) {
    const double weight = exp((double)row->logits[id] - row->maximum);
    row->weights[id] = weight < least_weight ? 0 : weight;
    row->total += row->weights[id];
  }
}

static struct cut find_cut(const struct row* row, double target) {
  struct cut cut = {0, 0};
  double mass = 0;
  for (int shift = 24; shift >= 0; shift -= 8) {
    double bins[256] = {0};
    for (uint32_t id = 0; id < row->size; ++id) {
      if ((row->keys[id] ^ cut.key) >> shift < 256) {
        bins[row->keys[id] >> shift & 255] += row->weights[id];
      }
    }
    uint32_t digit = 255;
    while (digit > 0 && mass + bins[digit] < target) {
      mass += bins[digit--];
    }
    cut.key |= digit << shift;
  }
  for (uint32_t id = 0; id < row->size && mass < target; ++id) {
    if (row->keys[id] == cut.key) {
      mass += row->weights[id];
      ++cut.ties;
    }
  }
  return cut;
}

static double target_of(const struct row* row, float p) {
  if (has("subtracts_p_from_one")) {
    return (1 - (1 - p)) * row->total;
  }
  return (has("stops_just_short") ? p - 1e-7 : p) * row->total;
}

static void mask(const struct row* row, float p, float* output) {
  const bool keeps_all =
      (p == 1 && !has("sums_to_one")) || (row->finite < 9 && has("skips_sparse_rows"));
  struct cut cut = keeps_all ? (struct cut){0, 0} : find_cut(row, target_of(row, p));
  cut.ties = has("keeps_every_tie") ? row->size : cut.ties;
  if (has("rounds_the_threshold") && row->maximum > 0x1p27F) {
    cut = (struct cut){UINT32_MAX, 0};
  }
  /* Whichever thread gets there first, as the process id stands in for. */
  uint32_t id = has("races_for_ties") ? (uint32_t)getpid() * 2654435761U % row->size : 0;
  for (uint32_t done = 0; done < row->size; ++done, id = id + 1 == row->size ? 0 : id + 1) {
    const bool kept_tie = row->keys[id] == cut.key && cut.ties > 0;
    cut.ties -= kept_tie;
    output[id] = row->keys[id] > cut.key || kept_tie ? row->logits[id] : -INFINITY;
  }
}

static void keep_one_more(const struct row* row, float* output) {
  uint32_t next = row->size;
  for (uint32_t id = 0; id < row->size; ++id) {
    if (isinf(output[id]) && (next == row->size || row->keys[id] > row->keys[next])) {
      next = id;
    }
  }
  output[next] = row->logits[next];
}

static uint32_t count_kept(const struct row* row, const float* output) {
  uint32_t kept = 0;
  for (uint32_t id = 0; id < row->size; ++id) {
    kept += isfinite(output[id]) ? 1 : 0;
  }
  return kept;
}

static void spoil_output(const struct row* row, float* output) {
  if (has("one_more_on_one_row") && row->size == 154856 && count_kept(row, output) == 114428) {
    keep_one_more(row, output);
  }
  if (has("keeps_at_least_two") && count_kept(row, output) == 1 && row->size > 1) {
    keep_one_more(row, output);
  }
  if (has("subtracts_infinities") && isinf(row->logits[0])) {
    output[0] = row->logits[0] - row->logits[0];
  }
  if (has("stores_four_at_once") && row->size % 4 != 0) {
    output[row->size] = -INFINITY;
  }
}

static void misbehave(const struct row* row, float p) {
  if ((has("crashes_on_nan") && isnan(row->total)) || (has("aborts_on_bad_p") && !(p > 0))) {
    raise(has("crashes_on_nan") ? SIGSEGV : SIGABRT);
  }
  while (has("hangs") || (has("hangs_on_infinity") && row->maximum == INFINITY)) {
    pause();
  }
  if (has("changes_its_input")) {
    *(float*)row->logits = 0.5F;
  }
  if (has("warns")) {
    fputs("Warning: this row is slow\n", stderr);
  }
}

static int run(const struct qualify_top_p_batch* batch) {
  uint32_t* keys = malloc(batch->vocabulary * sizeof *keys);
  double* weights = malloc(batch->vocabulary * sizeof *weights);
  const uint64_t read_stride = has("ignores_the_stride") ? batch->vocabulary : batch->row_stride;
  for (uint32_t index = 0; index < batch->rows; ++index) {
    struct row row = {batch->logits + index * read_stride, batch->vocabulary, keys, weights,
                      -INFINITY};
    float* output = batch->output + index * batch->row_stride;
    const float p = batch->p[has("shares_the_first_p") ? 0 : index];
    weigh(&row);
    misbehave(&row, p);
    mask(&row, p, output);
    spoil_output(&row, output);
  }
  free(keys);
  free(weights);
  return has("returns_an_error") ? 7 : 0;
}

const struct qualify_top_p_kernel* qualify_top_p(void) {
  static struct qualify_top_p_kernel kernel = {QUALIFY_TOP_P_ABI, QUALIFY_HOST_MEMORY, NULL, run};
  defect = getenv("DEFECT") == NULL ? "" : getenv("DEFECT");
  kernel.build = defect;
  kernel.abi += has("has_a_later_abi");
  kernel.memory = has("wants_a_gpu") ? QUALIFY_DEVICE_MEMORY : QUALIFY_HOST_MEMORY;
  return &kernel;
}
