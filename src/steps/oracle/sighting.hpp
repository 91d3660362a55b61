// What one asking of a question showed, and how two of them differ.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/other_routes.hpp"
#include "side_by_side.hpp"

namespace qualify::steps {

// The type of each field that is not null, by its path, as in "choices[].message.content".
using ReplyFields = std::map<std::string, std::string>;
ReplyFields fields_in(const protocol::Exchange& exchange);

struct Sighting {
  std::optional<Failure> failure;
  // Values that must be equal, by a phrase that names each: "the count of prompt tokens".
  std::map<std::string, std::string> traits;
  ReplyFields fields;  // which the other side must have too
  std::map<std::string, protocol::TokenLogprobs> first_tokens;  // by any label
  std::vector<Embedding> embeddings;
  Pieces reply;
};

// In nats. Another quantisation stays well under it, and another prompt is seldom so near.
inline constexpr double least_first_token_limit = 0.15;

// The largest divergence between the first tokens that both have.
std::optional<double> first_token_divergence(const Sighting& reference, const Sighting& other);

// By aspect: what `other` has that is worse than, or unlike, the reference.
using Differences = std::map<std::string, Failure>;
Differences differences_from(const Sighting& reference, const Sighting& other,
                             double first_token_limit);

// As against a wrong answer.
bool is_servers_fault(const Failure& failure);
// A failure that no text of a model can bring about.
bool is_breakdown(const Failure& failure);

}  // namespace qualify::steps
