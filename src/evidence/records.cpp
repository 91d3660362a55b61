#include "qualify/evidence/records.hpp"

#include "qualify/evidence/json_fields.hpp"

namespace qualify::evidence {

QUALIFY_JSON_FIELDS(FileReference, name, sha256)
QUALIFY_JSON_FIELDS(PhaseEntered, phase)
QUALIFY_JSON_FIELDS(ChangeIntended, profile, change)
QUALIFY_JSON_FIELDS(ChangeEnded, profile, change, succeeded)
QUALIFY_JSON_FIELDS(IdentityObserved, profile, moment, file)
QUALIFY_JSON_FIELDS(StateObserved, profile, moment, ready, requests_in_progress, stop_pending)
QUALIFY_JSON_FIELDS(MemoryObserved, profile, file)
QUALIFY_JSON_FIELDS(ActionsStarted, step, profile, count)
QUALIFY_JSON_FIELDS(ReceiptWritten, file)
QUALIFY_JSON_FIELDS(FailureObserved, profile, cause, message)
QUALIFY_JSON_FIELDS(RunEnded, signal)

void to_json(Json& out, const RunReopened&) {
  out = Json::object();
}

void from_json(const Json&, RunReopened&) {}

Json record_to_json(const Record& record) {
  return tagged_to_json(record);
}

Record record_from_json(const Json& fields) {
  return tagged_from_json<Record>(fields);
}

}  // namespace qualify::evidence
