#include "qualify/bundle/sign_off.hpp"

#include <array>

#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/json_fields.hpp"

namespace qualify::bundle {

QUALIFY_JSON_FIELDS(SignOff, name, models, disposition, findings, verdict, created, excuses)

namespace {

constexpr std::string_view sign_off_predicate = "urn:qualify:sign-off:v1";

SignedSignOff read_sign_off(const std::string& file, std::string_view envelope) {
  const PublicKey key =
      PublicKey::from_pem(unverified_predicate(envelope).at("public_key").get<std::string>());
  SignedSignOff opened{.key_id = key.id()};
  open_statement(envelope, sign_off_predicate, key, opened.subjects).get_to(opened.content);
  constexpr std::array<std::string_view, 4> known = {disposition::accept, disposition::reject,
                                                     disposition::comment, disposition::approve};
  if (!has(known, opened.content.disposition)) {
    throw VerifyError("its disposition is unknown");
  }
  if (file != sign_off_file(opened.content, envelope) ||
      pretty_json(parse_json(envelope)) != envelope) {
    throw VerifyError("was changed or renamed after it was signed");
  }
  return opened;
}

}  // namespace

std::string sign_sign_off(const SignOff& sign_off, const Subjects& subjects,
                          const PrivateKey& key) {
  Json predicate = sign_off;
  predicate["public_key"] = key.public_key().pem();
  return sign_statement(sign_off_predicate, subjects, predicate, key);
}

std::string sign_off_file(const SignOff& sign_off, std::string_view envelope) {
  return fmt::format("attestations/{}-{:.16}.dsse.json",
                     sign_off.is_approval() ? "approval" : "review", sha256(envelope));
}

SignedSignOff open_sign_off(const std::string& file, std::string_view envelope) {
  try {
    return read_sign_off(file, envelope);
  } catch (const std::runtime_error& error) {
    throw VerifyError("{}: {}", file, error.what());
  } catch (const Json::exception& error) {
    throw VerifyError("{}: {}", file, error.what());
  }
}

}  // namespace qualify::bundle
