#include "qualify/top_p/logits.hpp"

#include <algorithm>

#include "elementwise.hpp"
#include "parallel.hpp"

namespace qualify::top_p {
namespace {

// PyTorch's launch on a GPU with 188 SMs: each lane draws four values a pass, a grid apart.
constexpr std::size_t grid_lanes = std::size_t{188} * 6 * 256;
constexpr std::size_t values_per_pass = 4 * grid_lanes;

constexpr std::size_t tasks_per_pass = 24;
constexpr std::size_t lanes_per_task = grid_lanes / tasks_per_pass;
static_assert(lanes_per_task * tasks_per_pass == grid_lanes);
static_assert(lanes_per_task % lanes_per_draw == 0);

std::size_t passes_for(Shape shape) {
  return (shape.size() + values_per_pass - 1) / values_per_pass;
}

// `values` starts where the pass does, and may end before it.
void fill_lanes(std::uint64_t seed, std::uint64_t pass, std::size_t first_lane,
                std::span<float> values) {
  const std::size_t end_lane = std::min(first_lane + lanes_per_task, values.size());
  Draw draw;
  for (std::size_t lane = first_lane; lane < end_lane; lane += lanes_per_draw) {
    draw_normals(seed, pass, static_cast<std::uint32_t>(lane), draw);
    for (std::size_t j = 0, at = lane; j < draw.size() && at < values.size();
         ++j, at += grid_lanes) {
      std::copy_n(draw[j].begin(), std::min(draw[j].size(), values.size() - at), &values[at]);
    }
  }
}

}  // namespace

Logits generate_logits(std::uint64_t seed, std::span<const Shape> drawn_before, Shape shape,
                       unsigned threads) {
  std::uint64_t offset = 0;
  for (const Shape earlier : drawn_before) {
    offset += passes_for(earlier);
  }
  Logits logits{shape, std::vector<float>(shape.size())};
  parallel_for(passes_for(shape) * tasks_per_pass, threads, [&](std::size_t task) {
    const std::size_t pass = task / tasks_per_pass;
    fill_lanes(seed, offset + pass, task % tasks_per_pass * lanes_per_task,
               std::span(logits.values).subspan(pass * values_per_pass));
  });
  return logits;
}

}  // namespace qualify::top_p
