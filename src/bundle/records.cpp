#include "qualify/bundle/records.hpp"

#include "qualify/base/json_fields.hpp"

namespace qualify::bundle {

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
QUALIFY_JSON_FIELDS(SnapshotTaken, moment, file)
QUALIFY_JSON_FIELDS(OwnerVerified, role, owner)
QUALIFY_JSON_FIELDS(StartupObserved, profile, free_mib, weights_mib, kv_mib, kv_tokens,
                    offloaded_mib, gpu_layers, total_layers)
QUALIFY_JSON_FIELDS(PageCacheReclaimed, profile, skipped_because, cached_before_mib,
                    cached_later_mib, free_before_mib, free_later_mib, ready_later)
QUALIFY_JSON_FIELDS(RunResumed, at)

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

QUALIFY_JSON_FIELDS(Receipt, step, profile, plan_sha256, identity_digest, reused_digests, executor,
                    observation_count, segments)

QUALIFY_JSON_FIELDS(MemorySeries, scope, at_ms, mib)

}  // namespace qualify::bundle
