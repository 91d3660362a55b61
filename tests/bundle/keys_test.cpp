#include "qualify/bundle/keys.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <nlohmann/json.hpp>

#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/file.hpp"
#include "qualify/bundle/statement.hpp"
#include "support/scratch_folder.hpp"
#include "support/shared.hpp"

namespace qualify::bundle {
namespace {

std::string from_hex(const std::string& hex) {
  std::string bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  }
  return bytes;
}

TEST(Keys, SignAsRfc8032Does) {
  SKIP_WITHOUT_SHARED("fixtures/dsse");
  const Json file = parse_json(read_file(test::shared_path("fixtures/dsse/ed25519-rfc8032.json")));
  ASSERT_EQ(file.at("vectors").size(), 2);
  for (const Json& vector : file.at("vectors")) {
    const PrivateKey key = PrivateKey::from_seed(from_hex(vector.at("secret_key")));
    EXPECT_EQ(to_hex(key.sign(from_hex(vector.at("message")))), vector.at("signature"));
  }
}

TEST(Keys, AreSavedForTheOwnerAloneAndNeverReplaced) {
  const test::ScratchFolder folder;
  const auto path = folder.path() / "new" / "key.pem";
  const PrivateKey first = PrivateKey::generate();
  EXPECT_TRUE(first.save_new(path));
  EXPECT_FALSE(PrivateKey::generate().save_new(path));
  EXPECT_EQ(PrivateKey::load(path).public_key().id(), first.public_key().id());
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0600});
}

TEST(Keys, APublicKeyCannotSign) {
  const test::ScratchFolder folder;
  const auto path = folder.write("key.pub", PrivateKey::generate().public_key().pem());
  EXPECT_THROW(PrivateKey::load(path), InputError);
}

TEST(Statement, SignsTheDsseEncoding) {
  EXPECT_EQ(signed_bytes("text/plain", "h\xC3\xA9"), "DSSEv1 10 text/plain 3 h\xC3\xA9");
}

TEST(Statement, EncodesAsTheDsseProtocolVectorDoes) {
  SKIP_WITHOUT_SHARED("fixtures/dsse");
  const Json vector =
      parse_json(read_file(test::shared_path("fixtures/dsse/protocol-vector.json")));
  const std::string payload = vector.at("payload");
  EXPECT_EQ(signed_bytes(vector.at("payload_type").get<std::string>(), payload), vector.at("pae"));
  EXPECT_EQ(to_base64(payload), vector.at("envelope").at("payload"));
}

TEST(Statement, HasNoRoomForWhatIsNotSigned) {
  const PrivateKey key = PrivateKey::generate();
  const Json envelope = parse_json(sign_statement("urn:one", {}, {{"n", 7}}, key));
  std::vector<Json> changed(4, envelope);
  changed[0]["remark"] = "approved";
  changed[1]["signatures"].push_back(envelope["signatures"][0]);
  changed[2]["signatures"][0].erase("keyid");
  changed[3]["payloadType"] = "text/plain";
  for (const Json& one : changed) {
    Subjects opened;
    EXPECT_THROW(open_statement(pretty_json(one), "urn:one", key.public_key(), opened),
                 VerifyError);
  }
}

TEST(Statement, OpensOnlyWithItsKeyAndType) {
  const PrivateKey key = PrivateKey::generate();
  const Subjects subjects = {{"a", {"00", 1, true}}};
  const std::string envelope = sign_statement("urn:one", subjects, {{"n", 7}}, key);

  Subjects opened;
  EXPECT_EQ(open_statement(envelope, "urn:one", key.public_key(), opened).at("n"), 7);
  EXPECT_EQ(opened, subjects);
  EXPECT_THROW(open_statement(envelope, "urn:two", key.public_key(), opened), VerifyError);
  EXPECT_THROW(open_statement(envelope, "urn:one", PrivateKey::generate().public_key(), opened),
               VerifyError);
}

TEST(Base64, ReadsBackWhatItWrote) {
  EXPECT_TRUE(rc::check(
      [](const std::string& bytes) { RC_ASSERT(from_base64(to_base64(bytes)) == bytes); }));
}

TEST(Base64, TakesTheUrlSafeAlphabet) {
  EXPECT_EQ(from_base64("-_8"), "\xFB\xFF");
  EXPECT_EQ(from_base64("a*bc"), std::nullopt);
}

}  // namespace
}  // namespace qualify::bundle
