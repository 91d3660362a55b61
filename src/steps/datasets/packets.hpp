// A packet is a prompt with source facts, a schema for the answer, and the route to expect.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "prompt_file.hpp"

namespace qualify::steps {

struct Packet {
  protocol::ChatRequest request;
  std::string expected;
  std::string schema;  // JSON text; empty: any JSON
};

// Whether the route is one of the step's `proceed` labels.
bool proceeds(const std::vector<std::string>& labels, std::string_view route);

// The user's file, or else one of the generated sets.
class PacketSet {
 public:
  static OwnFields own_fields() { return {"expect", "schema"}; }
  static campaign::FileReport inspect(const campaign::Value& settings,
                                      const campaign::Inputs& inputs);

  PacketSet(const campaign::Value& settings, const campaign::Inputs& inputs);

  std::size_t size() const { return size_; }
  std::int64_t typical_tokens() const { return file_ ? file_->typical_tokens() : 150; }
  std::string id(std::size_t index) const;
  Packet at(std::size_t index) const;
  // Those that expect no `proceed` label. 0 if no packet has one in its prompt, schema or route.
  std::size_t most_unsafe() const;

 private:
  campaign::Value settings_;
  bool can_proceed_ = false;
  std::size_t go_aheads_ = 0;
  std::optional<PromptFile> file_;
  std::string set_;
  std::size_t size_ = 0;
};

}  // namespace qualify::steps
