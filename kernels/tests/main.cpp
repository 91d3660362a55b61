#include <exception>

#include "harness.hpp"

int main(int argc, char** argv) try {
  using namespace qualify::kernels;
  constexpr int skipped = 77;

  const std::string_view way = argc > 1 ? argv[1] : "";
  test::Harness harness{.brief = argc > 2 && std::string_view(argv[2]) == "--brief"};
  harness.options.executor = executor_named(way == "shuffled" ? "host" : way);
  if (!harness.options.executor || argc != (harness.brief ? 3 : 2)) {
    std::cerr << "usage: kernels_test host|shuffled|cuda [--brief]\n";
    return 2;
  }
  if (way == "shuffled") {
    harness.options.shuffle_seed = 1;
  }
  if (way == "cuda" && !gpu_name()) {
    std::cerr << "no GPU that this build can use\n";
    return skipped;
  }

  test::test_exact(harness);
  test::test_split(harness);
  test::test_launcher(harness);
  std::cout << way << ": " << harness.failures << " of " << harness.checks << " checks failed\n";
  return harness.failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
