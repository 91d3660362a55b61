#include "qualify/steps/action.hpp"

#include "qualify/evidence/json_fields.hpp"

namespace qualify::steps {

QUALIFY_JSON_FIELDS(HttpAction, call, max_tokens, hang_up_after, not_before_us)
QUALIFY_JSON_FIELDS(WaitAction, duration_us)
QUALIFY_JSON_FIELDS(ClockReading, now_us)

std::string to_line(const Observation& observation) {
  evidence::Json fields;
  fields["id"] = observation.action.id;
  fields["request"] = evidence::tagged_to_json(observation.action.request);
  std::visit([&](const auto& result) { fields["result"] = result; }, observation.result);
  return fields.dump(-1, ' ', false, evidence::Json::error_handler_t::replace);
}

Observation observation_from_json(const evidence::Json& fields) {
  Observation observation{
      {fields.at("id"), evidence::tagged_from_json<Request>(fields.at("request"))}};
  std::visit(
      [&]<typename Asked>(const Asked&) {
        observation.result = fields.at("result").get<typename Asked::Result>();
      },
      observation.action.request);
  return observation;
}

}  // namespace qualify::steps
