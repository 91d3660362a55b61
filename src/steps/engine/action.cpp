#include "qualify/steps/action.hpp"

#include "qualify/base/json_fields.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::steps {

QUALIFY_JSON_FIELDS(HttpAction, call, max_tokens, hang_up_after, not_before_us, model, only_counts)
QUALIFY_JSON_FIELDS(ModelList, asked, listed, loaded)
QUALIFY_JSON_FIELDS(TimeLeft, now_us, left_us)
QUALIFY_JSON_FIELDS(Relaunch, done)
QUALIFY_JSON_FIELDS(Disputes, names)
QUALIFY_JSON_FIELDS(MeetAction, turn, disputed)
QUALIFY_JSON_FIELDS(WaitAction, duration_us)
QUALIFY_JSON_FIELDS(ClockReading, now_us)
QUALIFY_JSON_FIELDS(Vitals, same_processes, host_kib, gpu_kib)
QUALIFY_JSON_FIELDS(HarnessCase, id, status)
QUALIFY_JSON_FIELDS(HarnessRun, cause, message, exit_code, elapsed_us, file_sha256s, cases, scores)

template <typename Asked>
concept HasNoFields = std::is_empty_v<Asked> && requires {
  typename Asked::Result;
};

void to_json(Json& out, const HasNoFields auto&) {
  out = Json::object();
}

void from_json(const Json&, HasNoFields auto&) {}

Json json_of(const Fact& fact) {
  return std::visit(
      []<typename T>(const T& value) -> Json {
        if constexpr (std::is_same_v<T, JsonText>) {
          return parse_json(value.text);
        } else {
          return value;
        }
      },
      fact);
}

std::string to_line(const Observation& observation) {
  Json fields;
  fields["id"] = observation.action.id;
  fields["request"] = tagged_to_json(observation.action.request);
  std::visit([&](const auto& result) { fields["result"] = result; }, observation.result);
  return json_line(fields);
}

Observation observation_from_json(const Json& fields) {
  Observation observation{{fields.at("id"), tagged_from_json<Request>(fields.at("request"))}};
  std::visit(
      [&]<typename Asked>(const Asked&) {
        observation.result = fields.at("result").get<typename Asked::Result>();
      },
      observation.action.request);
  return observation;
}

}  // namespace qualify::steps
