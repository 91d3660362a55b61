#include "qualify/top_p/families.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "family_rows.hpp"

namespace qualify::top_p {
namespace {

constexpr std::uint32_t family_batch = family::variants;

struct Layout {
  Shape shape;
  std::uint32_t padding = 0;
};

std::vector<Layout> one_tensor(std::uint32_t vocabulary) {
  return {{{vocabulary, family_batch}}};
}

// Rows that start off every alignment, and rows padded as a model's vocabulary often is.
std::vector<Layout> padded_tensors(std::uint32_t vocabulary) {
  return {{{vocabulary, family_batch}, 1}, {{vocabulary - 10, family_batch}, 74}};
}

std::vector<Layout> odd_tensors(std::uint32_t vocabulary) {
  return {{{1, 2}}, {{3, 3}}, {{33, 5}}, {{8193, 3}}, {{(vocabulary - 2) | 1, 7}}};
}

// Runtimes pick a kernel by the batch size, so one batch is past the usual thresholds.
std::vector<Layout> small_and_large_batches(std::uint32_t vocabulary) {
  return {{{vocabulary, 3}}, {{vocabulary, family_batch}}, {{vocabulary / 8, 67}}};
}

struct Family {
  std::string_view name;
  void (*make_row)(family::Row);
  std::vector<Layout> (*layouts)(std::uint32_t vocabulary) = one_tensor;
};

constexpr auto all_families = std::to_array<Family>({
    {"huge_logit", family::huge_logit},
    {"ties", family::ties},
    {"near_ties", family::near_ties},
    {"boundary_mass", family::boundary_mass},
    {"p_one", family::p_one},
    {"tiny_p", family::tiny_p},
    {"mixed_p", family::mixed_p, small_and_large_batches},
    {"subnormals", family::subnormals},
    {"signed_zeros", family::signed_zeros},
    {"masked", family::masked_tokens},
    {"few_finite", family::few_finite},
    {"nan", family::nan},
    {"infinity", family::infinity},
    {"invalid_p", family::invalid_p},
    {"peaked", family::peaked},
    {"long_tail", family::long_tail},
    {"bf16", family::bf16},
    {"fp16", family::fp16},
    {"padded_stride", family::likely_ends, padded_tensors},
    {"odd_vocabulary", family::likely_ends, odd_tensors},
    {repeats_family, family::bf16},
});

const Family& find_family(std::string_view name, std::uint32_t vocabulary) {
  const auto* found = std::ranges::find(all_families, name, &Family::name);
  if (found == all_families.end() || vocabulary < least_family_vocabulary) {
    throw std::invalid_argument("no such family, or too small a vocabulary for one");
  }
  return *found;
}

// FNV-1a of the name, so that a family's logits do not depend on which others exist or run.
std::uint64_t family_seed(std::string_view name, std::uint64_t seed) {
  for (const char letter : name) {
    seed = (seed ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  }
  return seed;
}

}  // namespace

std::vector<std::string> family_names() {
  std::vector<std::string> names;
  names.reserve(all_families.size());
  for (const Family& family : all_families) {
    names.emplace_back(family.name);
  }
  return names;
}

std::vector<Shape> family_shapes(std::string_view family, std::uint32_t vocabulary) {
  std::vector<Shape> shapes;
  for (const Layout& layout : find_family(family, vocabulary).layouts(vocabulary)) {
    shapes.push_back(layout.shape);
  }
  return shapes;
}

std::vector<Problem> generate_family(std::string_view family, std::uint64_t seed,
                                     std::uint32_t vocabulary) {
  const Family& found = find_family(family, vocabulary);
  std::vector<Problem> problems;
  std::vector<Shape> drawn;
  for (const auto& [shape, padding] : found.layouts(vocabulary)) {
    Problem problem{generate_logits(family_seed(family, seed), drawn, shape),
                    std::vector(shape.batch, 0.95F), padding};
    for (std::size_t row = 0; row < shape.batch; ++row) {
      found.make_row(
          {row % family_batch,
           std::span(problem.logits.values).subspan(row * shape.vocabulary, shape.vocabulary),
           problem.p[row]});
    }
    drawn.push_back(shape);
    problems.push_back(std::move(problem));
  }
  return problems;
}

}  // namespace qualify::top_p
