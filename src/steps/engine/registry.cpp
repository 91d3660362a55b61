#include "kind_list.hpp"
#include "qualify/steps/kind.hpp"

namespace qualify::steps {

#define QUALIFY_DECLARE_KIND(name) \
  namespace name {                 \
  Kind kind();                     \
  }
QUALIFY_STEP_KINDS(QUALIFY_DECLARE_KIND)

namespace {

const std::vector<Kind>& registered_kinds() {
#define QUALIFY_MAKE_KIND(name) name::kind(),
  static const std::vector<Kind> kinds = {QUALIFY_STEP_KINDS(QUALIFY_MAKE_KIND)};
  return kinds;
}

}  // namespace

const campaign::StepKinds& step_kinds() {
  static const campaign::StepKinds descriptions =
      mapped(registered_kinds(), [](const campaign::StepKind& kind) { return &kind; });
  return descriptions;
}

Workload workload_of(const campaign::Step& step, const campaign::Inputs& inputs) {
  return kind_of(step).workload(step.settings, inputs);
}

campaign::Key concurrency_key(int fallback) {
  return {"concurrency", shape::integer(1, 10'000), "Attempts in progress at one time.",
          std::to_string(fallback)};
}

}  // namespace qualify::steps
