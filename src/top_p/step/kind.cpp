// Runs a stock and a patched top-p kernel on the same logits, and judges both by the reference.
#include <fmt/core.h>

#include <set>

#include "qualify/steps/kind.hpp"
#include "qualify/top_p/families.hpp"
#include "qualify/top_p/grade.hpp"
#include "qualify/top_p/npy.hpp"
#include "settings.hpp"

namespace qualify::steps::top_p_step {
namespace {

using top_p::Shape;

constexpr std::size_t max_tensor_values = std::size_t{1} << 28;

Workload workload(const Value& settings, const campaign::Inputs& inputs) {
  Workload load;
  const auto add = [&](Shape tensor, std::size_t attempts, std::string_view family = "") {
    load.attempts += attempts;
    load.logits += tensor.size() * repeats_of(settings, family);
  };
  const std::size_t seeds = settings["ordinary"].flag() ? settings["seeds"].items().size() : 0;
  const std::size_t forced = settings["forced"].flag() ? top_p::forced_logits.size() : 0;
  for (const Shape tensor : shapes_of(settings)) {
    for (std::size_t index = 0; index < forced + seeds; ++index) {
      add(tensor, index < forced ? 1 : tensor.batch);
    }
  }
  for (const std::string& family : families_of(settings)) {
    for (const Shape tensor : top_p::family_shapes(family, family_vocabulary(settings))) {
      add(tensor, tensor.batch, family);
    }
  }
  for (const std::string& digest : settings["logits"].texts()) {
    const Shape tensor = file_problem(settings, inputs, digest).logits.shape;
    add(tensor, tensor.batch);
  }
  load.cases = load.attempts;
  return load;
}

std::vector<campaign::MetricKind> metrics(const Value&) {
  std::vector<campaign::MetricKind> kinds = {{"rows"}};
  for (const char* side : {"stock", "patch"}) {
    for (const char* quantity : {"exact_rows", "max_mass_error", "ms", "warnings"}) {
      kinds.push_back({fmt::format("{}_{}", side, quantity)});
    }
  }
  return kinds;
}

void check_files(const Value& settings, const campaign::Inputs& inputs,
                 const campaign::Complain& complain) {
  const std::vector<std::string> digests = settings["logits"].texts();
  for (std::size_t index = 0; index < digests.size(); ++index) {
    try {
      file_problem(settings, inputs, digests[index]);
    } catch (const top_p::NpyError& error) {
      complain(fmt::format("logits/{}", index), fmt::format("this file {}", error.what()),
               "write it with numpy.save, as float32 of shape (rows, vocabulary)");
    }
  }
}

void check(const Value& settings, const campaign::Inputs& inputs,
           const campaign::Complain& complain) {
  for (const Shape tensor : shapes_of(settings)) {
    if (tensor.size() > max_tensor_values) {
      complain("shapes", fmt::format("a tensor may hold {} logits at most", max_tensor_values),
               "use a smaller batch, and more seeds");
    }
  }
  const std::vector<std::int64_t> seeds = settings["seeds"].integers();
  if (std::set(seeds.begin(), seeds.end()).size() < seeds.size()) {
    complain("seeds", "a seed is listed twice, so its rows would count twice", "keep one");
  }
  if (has_negative_control(settings) && !settings["forced"].flag()) {
    complain("negative_control", "the negative control is part of the forced cases",
             "remove forced = false");
  }
  if (!settings["ordinary"].flag() && !settings["forced"].flag() &&
      !settings["families"].present() && !settings["logits"].present()) {
    complain("ordinary", "this step has no cases left", "add families or logits");
  }
  check_files(settings, inputs, complain);
}

campaign::Shape kernel_shape() {
  return shape::either(
      {shape::choice({"split_stock", "split_patched", "exact"}), shape::path(), shape::command(),
       shape::table(
           {{"library", shape::path(), "A shared library that exports qualify_top_p."},
            {"command", shape::command(), "A program that exchanges .npy files."},
            {"files", shape::list(shape::path(), 0), "More files that make up the kernel."},
            {"env", shape::map(shape::text()), "Added to the kernel's environment."}})});
}

std::vector<campaign::Key> kernel_keys() {
  return {{"stock", kernel_shape(),
           "The kernel in use today: a built-in one, a shared library, a command, or a table of "
           "`library` or `command` with `files` and `env`.",
           R"("split_stock")"},
          {"patch", kernel_shape(), "The kernel that would replace it, in the same forms.",
           R"("exact")"},
          {"policy", shape::choice({"no_worse", "upstream", "mass"}), "What the patch must meet.",
           R"("no_worse")"},
          {"mass_tolerance", shape::number(0, 1),
           "The largest error in probability mass that the `mass` policy accepts.", "0.0001"},
          {"timeout", shape::duration(), "For one run of a library or a command.", R"("5m")"},
          {"executor", shape::choice({"auto", "host", "cuda"}),
           "What runs the built-in kernels. `auto` takes a GPU if there is one.", R"("auto")"},
          {"sm_count", shape::integer(1, 1024),
           "The GPU size for which the split kernels slice a row.", "188"}};
}

std::vector<campaign::Key> case_keys() {
  std::vector<std::string> families = top_p::family_names();
  families.insert(families.begin(), every_family);
  return {
      {"seeds", shape::one_or_list(shape::integer(0, shape::max_exact_integer)),
       "Each draws every shape, in order. The first also draws the families.", "[58231, 42]"},
      {"shapes", shape::list(shape::list(shape::integer(1, top_p::max_vocabulary), 2, 2)),
       "Pairs of vocabulary and batch size.",
       "[[131072, 4], [131072, 64], [154856, 4], [154856, 64]]"},
      {"p", shape::number(1e-37, 1), "The probability mass to keep. Families choose their own.",
       "0.95"},
      {"ordinary", shape::boolean(), "Whether to run the rows of normal logits.", "true"},
      {"forced", shape::boolean(), "Whether to run the forced-logit cases.", "true"},
      {"negative_control", shape::boolean(),
       "Stock must fail the forced cases. By default, only if it is `split_stock`."},
      {"families", shape::one_or_list(shape::choice(families)),
       "Inputs built to find one kind of bug each. By default, none."},
      {"family_vocabulary", shape::integer(top_p::least_family_vocabulary, 1 << 22),
       "The length of the families' rows.", "131072"},
      {"logits", shape::one_or_list(shape::input()), "Your own logits, as .npy files."},
      {"repeats", shape::integer(1, 1000),
       "How many times each kernel runs on each tensor. The results must agree.", "1"},
      {"reproducers", shape::integer(0, 100), "The most failing inputs to shrink and save.", "3"},
      {"shrink_time", shape::duration(), "For shrinking each of them.", R"("20s")"}};
}

}  // namespace

Kind kind() {
  std::vector<campaign::Key> keys = kernel_keys();
  append(keys, case_keys());
  return {{.name = "top_p",
           .summary = "Judges a patched top-p kernel beside a stock one, before any weights load.",
           .subject = campaign::Subject::kernels,
           .keys = keys,
           .holds_text = false,
           .metrics = metrics,
           .check = check},
          workload,
          script};
}

}  // namespace qualify::steps::top_p_step
