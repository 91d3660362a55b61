#include "qualify/evidence/statement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "qualify/evidence/encoding.hpp"
#include "qualify/evidence/errors.hpp"

namespace qualify::evidence {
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

std::string verified_payload(const Json& envelope, const PublicKey& key) {
  std::string payload = decoded(envelope.at("payload"));
  const std::string message = signed_bytes(envelope.at("payloadType").get<std::string>(), payload);
  const Json& signatures = envelope.at("signatures");
  const bool signed_by_key =
      std::any_of(signatures.begin(), signatures.end(), [&](const Json& one) {
        return one.value("keyid", key.id()) == key.id() &&
               key.verifies(message, decoded(one.at("sig")));
      });
  if (!signed_by_key) {
    throw VerifyError("the signature is not that of the key in key.pub");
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
  const Json signature = {{"keyid", key.public_key().id()},
                          {"sig", to_base64(key.sign(signed_bytes(in_toto_payload, payload)))}};
  return pretty_json({{"payloadType", in_toto_payload},
                      {"payload", to_base64(payload)},
                      {"signatures", Json::array({signature})}});
}

Json open_statement(std::string_view envelope, std::string_view predicate_type,
                    const PublicKey& key, Subjects& subjects) {
  const Json fields = parse_json(envelope);
  const Json statement = parse_json(verified_payload(fields, key));
  if (fields.at("payloadType") != in_toto_payload || statement.at("_type") != in_toto_statement ||
      statement.at("predicateType") != predicate_type) {
    throw VerifyError(fmt::format("it is not a statement of type {}", predicate_type));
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

}  // namespace qualify::evidence
