#include "sighting.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/other_routes.hpp"
#include "grading/token_drift.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps {
namespace {

constexpr double most_change_in_length = 0.05;

void add_fields(const Json& value, const std::string& path, ReplyFields& fields) {
  if (value.is_array()) {
    for (const Json& item : value) {
      add_fields(item, path + "[]", fields);
    }
  }
  // The older form of logprobs has tokens for keys.
  if (value.is_object() && (!path.ends_with("top_logprobs[]") || value.contains("token"))) {
    for (const auto& [name, member] : value.items()) {
      const char* dot = path.empty() || path.ends_with(' ') ? "" : ".";
      add_fields(member, fmt::format("{}{}{}", path, dot, name), fields);
    }
  } else if (value.is_primitive() && !value.is_null()) {
    fields[path] = value.type_name();
  }
}

// The first few of those that `other` lacks.
std::string fields_not_in(const ReplyFields& other, const ReplyFields& fields) {
  constexpr std::size_t most_named = 3;
  std::vector<std::string> names;
  for (const auto& [path, type] : fields) {
    if (value_in(other, path) != type) {
      names.push_back(fmt::format("{} ({})", visible(path, 80), type));
    }
  }
  if (const std::size_t count = names.size(); count > most_named) {
    names.resize(most_named);
    names.push_back(fmt::format("{} more", count - most_named));
  }
  return joined(names, ", ");
}

std::string how_embeddings_differ(const Embedding& reference, const Embedding& other) {
  if (reference.size() != other.size()) {
    return fmt::format("a vector has {} dimensions, against {} on the incumbent", other.size(),
                       reference.size());
  }
  if (const double nearness = cosine(reference, other); nearness < least_cosine) {
    return fmt::format(
        "a vector has a cosine of {:.3f} with the incumbent's, so a stored index no longer fits",
        nearness);
  }
  return std::abs(length_of(other) / length_of(reference) - 1) > most_change_in_length
             ? fmt::format("a vector has the length {:.3g}, against {:.3g} on the incumbent",
                           length_of(other), length_of(reference))
             : "";
}

// A model that is too weak for a question may still be served wrongly.
bool is_no_weakness(const Failure& failure) {
  return is_breakdown(failure) || failure.status != 0 || failure.cause == "markup_leak";
}

}  // namespace

ReplyFields fields_in(const protocol::Exchange& exchange) {
  ReplyFields fields;
  for (const Json& document : documents_in(exchange)) {
    const Json& event = part_of(document, "/type");
    add_fields(document, event.is_string() ? event.get<std::string>() + ": " : "", fields);
  }
  return fields;
}

std::optional<double> first_token_divergence(const Sighting& reference, const Sighting& other) {
  std::optional<double> largest;
  for (const auto& [label, token] : reference.first_tokens) {
    if (const protocol::TokenLogprobs* ours = find_in(other.first_tokens, label)) {
      largest = std::max(largest.value_or(0), top_k_divergence(token, *ours));
    }
  }
  return largest;
}

Differences differences_from(const Sighting& reference, const Sighting& other,
                             double first_token_limit) {
  if (other.failure && (!reference.failure || (is_no_weakness(*other.failure) &&
                                               other.failure->cause != reference.failure->cause))) {
    return {{"outcome", *other.failure}};
  }
  Differences found;
  if (other.failure || reference.failure) {
    return found;
  }
  const auto add = [&](const std::string& aspect, const char* cause, std::string message) {
    found.emplace(aspect, Failure{Layer::difference, cause, std::move(message)});
  };
  for (const auto& [name, theirs] : reference.traits) {
    if (const std::string* ours = find_in(other.traits, name); ours != nullptr && *ours != theirs) {
      add(name, "differs",
          fmt::format("{} is {}, against {} on the incumbent", visible(name, 80),
                      visible(*ours, 80), visible(theirs, 80)));
    }
  }
  if (const std::string lost = fields_not_in(other.fields, reference.fields); !lost.empty()) {
    const std::string gained = fields_not_in(reference.fields, other.fields);
    add("with its fields", "field_lost",
        fmt::format("the reply lacks {}, which the incumbent's has{}{}", lost,
                    gained.empty() ? "" : "; it has instead ", gained));
  }
  for (std::size_t at = 0; at < std::min(reference.embeddings.size(), other.embeddings.size());
       ++at) {
    if (std::string how = how_embeddings_differ(reference.embeddings[at], other.embeddings[at]);
        !how.empty()) {
      add("embeddings", "embeddings_differ", std::move(how));
    }
  }
  if (const auto divergence = first_token_divergence(reference, other);
      divergence > first_token_limit) {
    add("with its first token", first_token_differs,
        fmt::format("the first token's probabilities lie {:.2g} nats from the incumbent's, so the "
                    "model is given another prompt",
                    *divergence));
  }
  return found;
}

bool is_servers_fault(const Failure& failure) {
  return failure.layer != Layer::answer ||
         is_listed(failure.cause, "markup_leak replacement_character empty_reply");
}

bool is_breakdown(const Failure& failure) {
  constexpr int not_implemented = 501;
  return failure.layer == Layer::transport ||
         (failure.status >= 500 && failure.status != not_implemented) ||
         is_listed(failure.cause,
                   "error_in_reply wrong_content_type malformed_json stream_cut missing_terminator "
                   "data_after_end missing_finish_reason foreign_marker");
}

}  // namespace qualify::steps
