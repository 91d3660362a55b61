#include "settings.hpp"

#include <algorithm>

#include "qualify/top_p/families.hpp"
#include "qualify/top_p/kernel_action.hpp"
#include "qualify/top_p/npy.hpp"

namespace qualify::steps::top_p_step {

std::vector<top_p::Shape> shapes_of(const campaign::Value& settings) {
  std::vector<top_p::Shape> shapes;
  for (const campaign::Value& pair : settings["shapes"].items()) {
    const std::vector<std::int64_t> sizes = pair.integers();
    shapes.push_back({static_cast<std::uint32_t>(sizes[0]), static_cast<std::uint32_t>(sizes[1])});
  }
  return shapes;
}

bool has_negative_control(const campaign::Value& settings) {
  const campaign::Value stated = settings["negative_control"];
  return stated.present()
             ? stated.flag()
             : settings["forced"].flag() && names_kernel(settings["stock"], "split_stock");
}

std::vector<std::string> families_of(const campaign::Value& settings) {
  const std::vector<std::string> listed = settings["families"].texts();

  std::vector<std::string> families = top_p::family_names();
  if (!has(listed, every_family)) {
    std::erase_if(families, [&](const std::string& name) { return !has(listed, name); });
  }
  return families;
}

std::uint32_t family_vocabulary(const campaign::Value& settings) {
  return static_cast<std::uint32_t>(settings["family_vocabulary"].integer());
}

std::size_t repeats_of(const campaign::Value& settings, std::string_view family) {
  constexpr std::int64_t least_for_determinism = 5;
  return std::max(settings["repeats"].integer(),
                  family == top_p::repeats_family ? least_for_determinism : 1);
}

top_p::Problem file_problem(const campaign::Value& settings, const campaign::Inputs& inputs,
                            const std::string& digest) {
  const auto found = inputs.find(digest);
  if (found == inputs.end()) {
    throw top_p::NpyError("is not among the inputs");
  }
  return top_p::problem_from_npy(found->second, static_cast<float>(settings["p"].number()));
}

}  // namespace qualify::steps::top_p_step
