// Where things are in a bundle. docs/reference/bundle.md describes each part.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace qualify::bundle::layout {

inline constexpr const char* public_key = "key.pub";
inline constexpr const char* plan = "plan.json";
inline constexpr const char* plan_signature = "plan.dsse.json";
inline constexpr const char* journal = "journal.jsonl";
inline constexpr const char* decision = "decision.json";
// The decision's reasons without their messages, which no copy may leave out.
inline constexpr const char* verdict = "grades/verdict.json";
inline constexpr const char* grades_folder = "grades/";
inline constexpr const char* details_folder = "details/";  // the grades' words, which quote replies
inline constexpr const char* private_folder = "private/";
// Both lie in that folder. The second is there only for a campaign that had no file.
inline constexpr const char* run_facts = "run.json";
inline constexpr const char* kept_campaign = "campaign.toml";
// The inputs, observations and details of the steps that have the user's own cases.
inline constexpr const char* text_folder = "private/text/";
inline constexpr const char* observations_folder = "observations/";
inline constexpr const char* inputs_folder = "inputs/";
inline constexpr const char* reproducers_folder = "reproducers/";

// Nothing else may be added to a sealed bundle.
inline constexpr const char* attestations_folder = "attestations/";
inline constexpr const char* ledger = "ledger.json";

inline constexpr std::string_view plan_predicate = "urn:qualify:plan:v1";
inline constexpr std::string_view seal_predicate = "urn:qualify:seal:v1";

// For a file that is read whole, and for a segment once decompressed.
inline constexpr std::uint64_t max_file_bytes = 512 << 20;

inline constexpr std::size_t max_attestations = 256;
inline constexpr std::uint64_t max_attestation_bytes = 1 << 20;

// Enough for the restoration's evidence, the decision and the seal.
inline constexpr std::int64_t reserved_bytes = 1 << 20;

inline std::string seal(int number) {
  return "seals/" + std::to_string(number) + ".dsse.json";
}

inline std::string input(const std::string& sha256) {
  return inputs_folder + sha256;
}

// It holds a salt before the bytes, so its digest confirms no guess at them.
inline std::string private_input(const std::string& sha256) {
  return text_folder + input(sha256);
}

// Another tool's file, as it was imported.
inline std::string original(const std::string& sha256) {
  return private_folder + ("imported/" + sha256);
}

inline std::string identity(const std::string& profile, const std::string& moment) {
  return "identities/" + profile + "/" + moment + ".json";
}

// Under private_folder.
inline std::string address(const std::string& profile) {
  return "addresses/" + profile + ".json";
}

inline std::string memory(const std::string& profile) {
  return "memory/" + profile + ".json";
}

inline std::string snapshot(const std::string& moment) {
  return "snapshots/" + moment + ".json";
}

inline std::string observations(const std::string& step, const std::string& profile) {
  return observations_folder + step + "/" + profile;
}

inline std::string grades(const std::string& step, const std::string& profile) {
  return grades_folder + step + "/" + profile;
}

inline std::string details(const std::string& step, const std::string& profile) {
  return details_folder + step + "/" + profile;
}

inline std::string receipt(const std::string& step, const std::string& profile) {
  return "receipts/" + step + "/" + profile + ".json";
}

}  // namespace qualify::bundle::layout
