// Talking to one profile's server: all that a step's requests leave out, such as the address, the
// model and the key.
#pragma once

#include <optional>
#include <string>

#include "context.hpp"
#include "qualify/client/url.hpp"
#include "qualify/protocol/dialect.hpp"
#include "qualify/protocol/quirks.hpp"
#include "qualify/protocol/scrub.hpp"
#include "qualify/steps/action.hpp"

namespace qualify::runner {

inline constexpr std::chrono::seconds inquiry_limit{10};

// How long a server that is up has to get over a missed answer, in seconds.
inline constexpr double patience_with_a_hiccup = 3;

// Empty if the variable is not set.
std::string environment_value(const std::string& name);

// For the operator: why a health check or a question about the server got no answer.
std::string describe_refusal(const protocol::Exchange& exchange);

// For a look at a server outside any run. The key may be empty.
client::Request plain_request(const client::ServerUrl& server, const protocol::HttpCall& call,
                              const std::string& model, const std::string& key);

class Connection {
 public:
  Connection(RunContext& context, const campaign::Profile& profile, const campaign::Access& access);

  void aim_at(const std::string& url);
  const client::ServerUrl& url() const { return url_; }

  // Whether the server answers, and is done loading.
  bool ready();
  // What the last call of ready() met, for the operator.
  const std::string& unready_because() const { return unready_because_; }
  bool key_refused() const { return key_refused_; }

  // Settles the model to ask for, and asks the server about itself. Throws TrialFailure.
  bundle::ServerIdentity introduce();
  // Known once it is introduced.
  protocol::Quirks quirks() const { return quirks_.value_or(protocol::Quirks()); }
  std::optional<std::int64_t> kv_tokens() const;
  std::optional<std::int64_t> requests_in_progress();
  steps::ModelList list_models();

  const std::string& model() const { return model_; }
  // False where the name of the model is what picks it.
  bool serves_one_model() const { return serves_one_model_; }
  bool model_unlisted() const { return model_unlisted_; }

  client::Request request_for(const steps::HttpAction& action, bool routed = false) const;
  // What `show --curl` needs to repeat a request. Private, but without the key.
  std::string address_json() const;
  const protocol::PrivateText& private_text() const { return private_text_; }

 private:
  protocol::Exchange fetch(const protocol::HttpCall& call) const;
  // The same, and again for a while if the server could not answer just then.
  protocol::Exchange ask(const protocol::HttpCall& call) const;
  const std::string& router_model() const;
  const std::string& model_for(const steps::HttpAction& action, bool routed) const;
  void choose_model();
  // For a request that may have to load the model first.
  protocol::Exchange await_reply(const protocol::HttpCall& call) const;
  void load_model() const;

  RunContext& context_;
  const campaign::Profile& profile_;
  const campaign::Access& access_;
  client::ServerUrl url_;
  client::ServerUrl router_;
  std::string api_key_;
  std::optional<protocol::Dialect> dialect_;
  std::optional<protocol::Quirks> quirks_;
  std::string model_;
  bool serves_one_model_ = true;
  bool model_unlisted_ = false;
  bool key_refused_ = false;
  std::string unready_because_;
  protocol::PrivateText private_text_;
};

}  // namespace qualify::runner
