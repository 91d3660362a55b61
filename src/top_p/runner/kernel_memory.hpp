// The memory that a kernel works in, arranged so that a stray write shows afterwards.
#pragma once

#include <span>
#include <vector>

#include "qualify/top_p/logits.hpp"

namespace qualify::runner {

// One block: p, the logits and the output, with more than a row of filler around each. Filler in
// and around the logits is a large logit, so that reading it changes the answer. The output starts
// as NaN, so that a token the kernel never wrote shows as altered.
class KernelMemory {
 public:
  // `problem` must outlive this.
  explicit KernelMemory(const top_p::Problem& problem);

  std::span<float> block() { return block_; }
  // Offsets into the block, each a multiple of 256 bytes.
  std::size_t p_at() const { return margin_; }
  std::size_t logits_at() const { return logits_at_; }
  std::size_t output_at() const { return output_at_; }
  // From the start of the first row to the end of the last.
  std::size_t extent() const;

  bool input_unchanged() const;
  bool wrote_outside_rows() const;
  // The output without its padding. The block is spent.
  std::vector<float> take_output();

 private:
  std::span<const float> row(std::size_t start, std::size_t index) const;
  bool filler_is_whole(std::size_t start, float filler) const;

  const top_p::Problem& problem_;
  std::size_t margin_;
  std::size_t logits_at_;
  std::size_t output_at_;
  std::vector<float> block_;
};

}  // namespace qualify::runner
