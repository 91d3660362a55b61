#include "qualify/report/curl.hpp"

#include <nlohmann/json.hpp>

#include "qualify/evidence/layout.hpp"
#include "qualify/protocol/request.hpp"
#include "qualify/protocol/shell.hpp"

namespace qualify::report {

CurlWriter::CurlWriter(const gate::Run& run, const campaign::Step& step, const std::string& profile,
                       const std::string& url) {
  const std::string name = evidence::layout::private_folder + evidence::layout::address(profile);
  if (const auto file = run.bundle.sealed_file(name)) {
    run.bundle.use_json(*file, [&](const evidence::Json& address) {
      root_ = address.at("root");
      api_ = address.at(step.is_routed() ? "router_api" : "api");
      model_ = address.at(step.is_routed() ? "router_model" : "model");
      extra_body_ = address.at("body");
      needs_key_ = address.at("needs_key");
    });
  }
  if (!url.empty()) {
    root_ = url.substr(0, url.find_last_not_of('/') + 1);
    root_.resize(root_.size() - (root_.ends_with("/v1") ? 3 : 0));
    api_ = root_ + "/v1";
  }
}

std::string CurlWriter::command(const protocol::HttpCall& call) const {
  const bool generates = call.base == protocol::Base::api;
  std::vector<std::string> words = {"curl", "-sSN", "--url",
                                    (generates ? api_ : root_) + call.path};
  if (!call.body.empty()) {
    words.insert(words.end(),
                 {"-H", "Content-Type: application/json", "--data-raw",
                  protocol::body_to_send(call.body, model_, generates ? extra_body_ : "{}")});
  }
  return protocol::shell_line(words) +
         (needs_key_ ? " -H \"Authorization: Bearer $API_KEY\"\n" : "\n");
}

}  // namespace qualify::report
