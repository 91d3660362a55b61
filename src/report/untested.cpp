
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "qualify/report/brief.hpp"

namespace qualify::report {

std::vector<std::string> untested_in_words(const decide::Decision& decision) {
  // In the order of what an operator is likeliest to miss. Several steps may share one ability.
  static const std::vector<std::pair<std::string, std::string>> phrases = {
      {"weights", "which weights it has"},
      {"chat", "chat"},
      {"tools", "tool calls"},
      {"agentic", "tool calls over several turns"},
      {"vision", "images"},
      {"reasoning", "thinking"},
      {"logprobs", "logprobs"},
      {"rendering", "the chat template"},
      {"sampler", "sampling"},
      {"fidelity", "the closeness of its logprobs"},
      {"parameters", "request fields"},
      {"speed", "speed"},
      {"traffic", "your own traffic"},
      {"cases", "questions with known answers"},
      {"context", "recall over a long context"},
      {"deep_fidelity", "logprobs deep in the context"},
      {"vision_in_context", "images in a long context"},
      {"soak", "a long run"},
      {"capacity", "a sweep of loads"},
      {"surface", "its models and routes"},
      {"endpoints", "routes other than chat"},
      {"features", "the incumbent's features"},
      {"preflight", "basic replies"},
      {"recall", "earlier turns of a conversation"},
      {"isolation", "leaks between requests"},
      {"admission", "the exact limit on a prompt"},
      {"cache_hits", "hits in the prefix cache"},
      {"unlimited_batching", "batching with no max_tokens"},
      {"idleness", "that it falls idle"},
      {"model_fit", "whether its weights fit"},
      {"kv_fit", "whether its KV cache fits"},
      {"routed", "requests through a router"},
      {"top_p", "a patched GPU kernel"}};
  std::set<std::string> rest = decision.untested;
  std::vector<std::string> words;
  for (const auto& [name, phrase] : phrases) {
    if (rest.erase(name) > 0) {
      words.push_back(phrase);
    }
  }
  for (const std::string& name : rest) {
    const bool is_a_gain = name.starts_with("gain_at_");
    words.push_back(is_a_gain ? fmt::format("speed at {} tokens", words_of(name, "_").at(2))
                              : "the check " + name);
  }
  return words;
}

}  // namespace qualify::report
