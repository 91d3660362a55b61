#include "qualify/bundle/statement.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"

namespace qualify::bundle {
namespace {

constexpr std::string_view in_toto_payload = "application/vnd.in-toto+json";
constexpr std::string_view in_toto_statement = "https://in-toto.io/Statement/v1";

std::string decoded(const Json& text) {
  auto bytes = from_base64(text.get_ref<const std::string&>());
  if (!bytes) {
    throw VerifyError("a field of the envelope is not base64");
  }
  return std::move(*bytes);
}

Json envelope_of(std::string_view payload, std::string_view signature, const PublicKey& key) {
  return {{"payloadType", in_toto_payload},
          {"payload", to_base64(payload)},
          {"signatures", Json::array({{{"keyid", key.id()}, {"sig", to_base64(signature)}}})}};
}

std::string verified_payload(const Json& envelope, const PublicKey& key) {
  std::string payload = decoded(envelope.at("payload"));
  const std::string signature = decoded(envelope.at("signatures").at(0).at("sig"));
  if (!key.verifies(signed_bytes(in_toto_payload, payload), signature)) {
    throw VerifyError(
        "its signature does not verify under the signer's key (for a plan or a seal, key.pub)");
  }
  // An envelope is named by its digest, and nothing in it but the payload is signed. So it has one
  // spelling, and no room for a field that nobody vouches for.
  if (envelope != envelope_of(payload, signature, key)) {
    throw VerifyError("was changed after it was signed");
  }
  return payload;
}

}  // namespace

std::string signed_bytes(std::string_view payload_type, std::string_view payload) {
  return fmt::format("DSSEv1 {} {} {} {}", payload_type.size(), payload_type, payload.size(),
                     payload);
}

std::string sign_statement(std::string_view predicate_type, const Subjects& subjects,
                           const Json& predicate, const PrivateKey& key) {
  Json listed = Json::array();
  for (const auto& [name, subject] : subjects) {
    listed.push_back(
        {{"name", name},
         {"digest", {{"sha256", subject.sha256}}},
         {"annotations", {{"bytes", subject.bytes}, {"withholdable", subject.withholdable}}}});
  }
  const std::string payload = canonical_json({{"_type", in_toto_statement},
                                              {"subject", listed},
                                              {"predicateType", predicate_type},
                                              {"predicate", predicate}});
  return pretty_json(
      envelope_of(payload, key.sign(signed_bytes(in_toto_payload, payload)), key.public_key()));
}

Json open_statement(std::string_view envelope, std::string_view predicate_type,
                    const PublicKey& key, Subjects& subjects) {
  const Json statement = parse_json(verified_payload(parse_json(envelope), key));
  if (statement.at("_type") != in_toto_statement ||
      statement.at("predicateType") != predicate_type) {
    throw VerifyError("it is not a statement of type {}", predicate_type);
  }
  for (const Json& entry : statement.at("subject")) {
    const Json& notes = entry.at("annotations");
    const Subject subject{entry.at("digest").at("sha256"), notes.at("bytes"),
                          notes.at("withholdable")};
    if (!subjects.emplace(entry.at("name"), subject).second) {
      throw VerifyError("it lists a file twice");
    }
  }
  return statement.at("predicate");
}

Json unverified_predicate(std::string_view envelope) {
  return parse_json(decoded(parse_json(envelope).at("payload"))).at("predicate");
}

}  // namespace qualify::bundle
