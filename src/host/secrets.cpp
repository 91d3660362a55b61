#include "secrets.hpp"

#include <re2/re2.h>

namespace qualify::host {

bool names_a_secret(const std::string& name) {
  static const RE2 secret(
      "(.*-)?(keys?|apikeys?|token|auth)"
      "|(.*-)?(secrets?|password|passwd|passphrase|credentials?|authorization)(-.*)?");
  static const RE2 vocabulary_token("(.*-)?(bos|eos|pad|unk|stop|start|end|first|per)-token");
  return RE2::FullMatch(name, secret) && !RE2::FullMatch(name, vocabulary_token);
}

std::string mask_embedded_secrets(std::string text) {
  // Each pattern's first group is kept, and the rest of its match is masked.
  static const RE2 url_credentials(R"((://)[^/\s@]+@)");
  static const RE2 after_a_name(
      R"((?i)(\b(?:bearer|basic)\s+|(?:api[-_]?key|(?:access|auth|hf|api)[-_]?token|secret|password)"
      R"(|[?&](?:key|token|sig|signature))["']?[\s:=]+["']?)[^\s"'&,}]+)");
  static const RE2 by_its_prefix(R"(\b(sk-|hf_|ghp_|nvapi-)[\w-]{20,})");
  const std::string masked = "\\1" + std::string(secret_mask);
  RE2::GlobalReplace(&text, url_credentials, masked + "@");
  RE2::GlobalReplace(&text, after_a_name, masked);
  RE2::GlobalReplace(&text, by_its_prefix, masked);
  return text;
}

}  // namespace qualify::host
