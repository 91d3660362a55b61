// No fuzzer can forge a digest or a signature, so these also supply right ones, to reach the code
// behind them.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/bundle/journal.hpp"
#include "qualify/bundle/sign_off.hpp"
#include "targets.hpp"

namespace qualify::fuzz {
namespace {

// Whether `read` ends well. It may throw what Bundle reports as evidence that does not verify.
bool verifies(const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const VerifyError&) {
  } catch (const JsonError&) {
  } catch (const Json::exception&) {
  }
  return false;
}

void check_against_the_library(const std::string& text) {
  Json ours;
  if (verifies([&] { ours = parse_json(text); })) {
    require(ours == Json::parse(text, nullptr, false), "the quick reader agrees with the library");
  }
}

void check_record(const bundle::Record& record) {
  const Json stored = record_to_json(record);
  require(record_to_json(bundle::record_from_json(stored)) == stored, "a record is stored whole");
}

bool journal_verifies(const std::string& text, const std::string& plan) {
  return verifies([&] {
    std::istringstream stream(text);
    require(bundle::read_journal(stream, plan, check_record) == sha256(text),
            "every byte of a journal is hashed");
  });
}

}  // namespace

void journal(std::string_view input) {
  const std::string plan = sha256("plan");
  journal_verifies(std::string(input), plan);

  std::string chained;
  std::string previous = plan;
  for (const std::string& fields : split_at('\n', input)) {
    const std::string line = fmt::format(R"({{"previous":"{}",{}}})", previous, fields);
    check_against_the_library(line);
    previous = sha256(line);
    chained.append(line).append("\n");
  }
  if (journal_verifies(chained, plan)) {
    require(!journal_verifies(chained, previous), "a journal fits no other plan");
  }
}

void envelope(std::string_view input) {
  static const auto key = bundle::PrivateKey::from_seed(std::string(32, 'k'));
  const auto opens = [](std::string_view text) {
    bundle::Subjects subjects;
    return verifies(
        [&] { open_statement(text, "urn:qualify:seal:v1", key.public_key(), subjects); });
  };
  require(!opens(input), "nothing opens that the key did not sign");
  verifies([&] { bundle::open_sign_off("attestations/review.dsse.json", input); });

  constexpr std::string_view type = "application/vnd.in-toto+json";
  const std::string signature = key.sign(bundle::signed_bytes(type, input));
  Json signed_input = {{"payloadType", type}, {"payload", to_base64(input)}};
  signed_input["signatures"][0] = {{"keyid", key.public_key().id()}, {"sig", to_base64(signature)}};
  const std::string text = pretty_json(signed_input);
  verifies([&] { bundle::open_sign_off(bundle::sign_off_file({}, text), text); });
  if (opens(text)) {
    signed_input["payload"] = to_base64(std::string(input) + ' ');
    require(!opens(pretty_json(signed_input)), "a signature fits no other payload");
  }
}

}  // namespace qualify::fuzz
