#include "kernel_memory.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace qualify::runner {
namespace {

constexpr float input_filler = 1000;
// A NaN that no arithmetic gives.
constexpr auto output_filler = std::bit_cast<float>(0x7fc0'51f7U);

std::size_t aligned_floats(std::size_t count) {
  constexpr std::size_t alignment = 64;
  return (count / alignment + 1) * alignment;
}

bool same_bits(std::span<const float> one, std::span<const float> other) {
  return std::memcmp(one.data(), other.data(), one.size_bytes()) == 0;
}

bool is_all(std::span<const float> values, float filler) {
  return std::ranges::all_of(values, [&](float value) {
    return std::bit_cast<std::uint32_t>(value) == std::bit_cast<std::uint32_t>(filler);
  });
}

}  // namespace

KernelMemory::KernelMemory(const top_p::Problem& problem)
    : problem_(problem),
      margin_(aligned_floats(problem.row_stride() + 4096)),
      logits_at_(p_at() + aligned_floats(problem.p.size()) + margin_),
      output_at_(logits_at_ + aligned_floats(extent()) + 2 * margin_),
      block_(output_at_ + extent() + margin_, output_filler) {
  std::fill_n(block_.begin(), output_at_ - margin_, input_filler);
  std::ranges::copy(problem.p, &block_[p_at()]);
  for (std::size_t index = 0; index < problem.p.size(); ++index) {
    std::ranges::copy(problem.logits.row(index),
                      &block_[logits_at_ + index * problem.row_stride()]);
  }
}

std::size_t KernelMemory::extent() const {
  return problem_.p.size() * problem_.row_stride() - problem_.padding;
}

std::span<const float> KernelMemory::row(std::size_t start, std::size_t index) const {
  return std::span(block_).subspan(start + index * problem_.row_stride(),
                                   problem_.logits.shape.vocabulary);
}

bool KernelMemory::input_unchanged() const {
  bool unchanged = same_bits(problem_.p, std::span(block_).subspan(p_at()));
  for (std::size_t index = 0; index < problem_.p.size(); ++index) {
    unchanged = unchanged && same_bits(problem_.logits.row(index), row(logits_at_, index));
  }
  return unchanged;
}

bool KernelMemory::filler_is_whole(std::size_t start, float filler) const {
  const std::span block(block_);
  bool whole = is_all(block.subspan(start - margin_, margin_), filler) &&
               is_all(block.subspan(start + extent(), margin_), filler);
  for (std::size_t index = 1; index < problem_.p.size(); ++index) {
    const std::size_t next_row = start + index * problem_.row_stride();
    whole = whole && is_all(block.subspan(next_row - problem_.padding, problem_.padding), filler);
  }
  return whole;
}

bool KernelMemory::wrote_outside_rows() const {
  return !filler_is_whole(output_at_, output_filler) || !filler_is_whole(logits_at_, input_filler);
}

std::vector<float> KernelMemory::take_output() {
  const top_p::Shape shape = problem_.logits.shape;
  for (std::size_t index = 0; index < shape.batch; ++index) {
    std::ranges::copy(row(output_at_, index), &block_[index * shape.vocabulary]);
  }
  block_.resize(shape.size());
  return std::move(block_);
}

}  // namespace qualify::runner
