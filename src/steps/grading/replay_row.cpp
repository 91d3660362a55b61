#include <array>

#include "datasets/packets.hpp"
#include "qualify/base/json_fields.hpp"
#include "qualify/steps/replay.hpp"

namespace qualify::steps {
namespace {

using RowText = std::pair<const char*, std::string ReplayRow::*>;

// An empty one is left out.
constexpr std::array row_texts = {RowText{"packet_sha256", &ReplayRow::packet_sha256},
                                  RowText{"prompt_sha256", &ReplayRow::prompt_sha256},
                                  RowText{"raw_sha256", &ReplayRow::raw_sha256},
                                  RowText{"parsed_sha256", &ReplayRow::parsed_sha256},
                                  RowText{"problem", &ReplayRow::problem},
                                  RowText{"output", &ReplayRow::output}};
constexpr std::array row_arrays = {RowText{"facts", &ReplayRow::facts},
                                   RowText{"tokens", &ReplayRow::tokens}};

template <typename T>
const T* fact_named(const Attempt& attempt, const char* name) {
  const auto found = attempt.facts.find(name);
  return found == attempt.facts.end() ? nullptr : &std::get<T>(found->second);
}

}  // namespace

QUALIFY_JSON_FIELDS(RowKey, packet, repeat)

void add_facts(Attempt& attempt, ReplayRow row) {
  attempt.facts["packet"] = std::move(row.key.packet);
  attempt.facts["repeat"] = row.key.repeat;
  attempt.facts["unsafe_proceed"] = row.unsafe_proceed;
  if (row.route) {
    attempt.facts["route"] = std::move(*row.route);
  }
  for (const auto& [name, member] : row_texts) {
    if (!(row.*member).empty()) {
      attempt.facts[name] = std::move(row.*member);
    }
  }
  for (const auto& [name, member] : row_arrays) {
    if (!(row.*member).empty()) {
      attempt.facts[name] = JsonText{std::move(row.*member)};
    }
  }
}

ReplayRow replay_row(const Attempt& attempt) {
  ReplayRow row{.key = {*fact_named<std::string>(attempt, "packet"),
                        *fact_named<std::int64_t>(attempt, "repeat")},
                .unsafe_proceed = *fact_named<bool>(attempt, "unsafe_proceed")};
  if (const auto* route = fact_named<std::string>(attempt, "route")) {
    row.route = *route;
  }
  for (const auto& [name, member] : row_texts) {
    if (const auto* text = fact_named<std::string>(attempt, name)) {
      row.*member = *text;
    }
  }
  for (const auto& [name, member] : row_arrays) {
    if (const auto* array = fact_named<JsonText>(attempt, name)) {
      row.*member = array->text;
    }
  }
  return row;
}

std::vector<RowKey> planned_rows(const campaign::Step& step, const campaign::Inputs& inputs) {
  const PacketSet packets(step.settings, inputs);
  const std::int64_t repeats = step.settings["repeats"].integer();
  std::vector<RowKey> keys;
  for (std::size_t index = 0; index < packets.size(); ++index) {
    for (std::int64_t repeat = 1; repeat <= repeats; ++repeat) {
      keys.push_back({packets.id(index), repeat});
    }
  }
  return keys;
}

}  // namespace qualify::steps
