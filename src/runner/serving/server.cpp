#include "server.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "qualify/base/digest.hpp"
#include "qualify/base/text.hpp"
#include "qualify/bundle/identity.hpp"
#include "qualify/bundle/layout.hpp"
#include "qualify/bundle/records.hpp"

namespace qualify::runner {
namespace {

bool has_only_newer_files(const host::ObservedIdentity& seen) {
  return seen.doubts == std::set{host::Doubt::newer_file};
}

}  // namespace

Server::Server(RunContext& context, const campaign::Profile& profile)
    : context_(context),
      profile_(profile),
      access_(context.loaded.access(profile)),
      connection_(context, profile, access_),
      launcher_(context, profile, access_, connection_) {
  if (context.earlier != nullptr) {
    recall();
  }
}

void Server::record_identity(const char* moment, const bundle::Identity& identity) {
  const int look = ++looks_[moment];
  const std::string name = look == 1 ? moment : fmt::format("{}-{}", moment, look);
  context_.recorder.record_file(bundle::layout::identity(profile_.name, name), identity,
                                bundle::IdentityObserved{profile_.name, moment});
}

bundle::Identity Server::freeze() {
  context_.progress.begin("Hashing the files of " + profile_.name);
  const host::FrozenFiles frozen =
      host::prepare_identity(launcher_.command(), access_.files, context_.hashing());
  bundle::Identity identity{.unbound = "it has not been observed yet",
                            .executables = frozen.executables,
                            .libraries = frozen.libraries,
                            .weights = frozen.weights,
                            .files = frozen.files};
  record_identity(bundle::moment::frozen, identity);
  launcher_.expect_weights(frozen);
  if (is_launched()) {
    snapshots_at_launch_ = frozen.hub_snapshots;
  }
  return identity;
}

void Server::bring_up() {
  const std::int64_t began_ms = context_.recorder.now_ms();
  if (is_launched()) {
    context_.progress.begin("Starting " + profile_.name);
    launcher_.start();
  } else if (!answers_soon()) {
    throw TrialFailure({profile_.name, bundle::cause::not_serving, "is not serving at its url"},
                       fmt::format("{}: {}", connection_.url().api, connection_.unready_because()));
  }
  context_.recorder.record(bundle::StateObserved{profile_.name, bundle::moment::before, true,
                                                 connection_.requests_in_progress()});
  observe_identity(bundle::moment::before);
  context_.recorder.write_private(bundle::layout::address(profile_.name),
                                  connection_.address_json());
  if (!context_.first_looks.emplace(profile_.name, identity()).second) {
    require_same_as_at_first();
  }
  launch_us_ = 1000 * (context_.recorder.now_ms() - began_ms);
}

// A memory gate is about one launch, from its start to its end.
bool Server::relaunch() {
  constexpr std::int64_t launches_of_time_left = 4;
  if (!is_launched() ||
      context_.step_time_left_us().value_or(INT64_MAX) < launches_of_time_left * launch_us_ ||
      context_.plan.campaign.gates_memory_in_use()) {
    return false;
  }
  launcher_.throw_if_crashed(false);
  observe_identity(bundle::moment::after);
  context_.progress.begin(fmt::format("Stopping {}, to measure another launch", profile_.name));
  launcher_.stop(processes());
  bring_up();
  context_.progress.begin("Measuring another launch of " + profile_.name);
  return true;
}

void Server::require_same_as_at_first() const {
  const std::vector<std::string> changes =
      bundle::identity_drift(context_.first_looks.at(profile_.name), identity());
  if (!changes.empty()) {
    throw TrialFailure({profile_.name, bundle::cause::identity_changed,
                        fmt::format("is not what it was at first: {}", fmt::join(changes, "; "))});
  }
}

// What each request asks for changes the answers just as a flag of the server does.
void Server::add_request_settings(bundle::Identity& identity) const {
  std::map<std::string, std::string> open = {
      {"request temperature", fmt::format("{}", profile_.temperature)}};
  if (profile_.top_p) {
    open["request top_p"] = fmt::format("{}", *profile_.top_p);
  }
  if (profile_.thinking) {
    open["request thinking"] = fmt::format("{}", *profile_.thinking);
  }
  std::map<std::string, std::string> withheld;
  if (access_.extra_body != "{}") {
    withheld["request body"] = access_.extra_body;
  }
  if (!connection_.serves_one_model() || !identity.unbound.empty()) {
    withheld["request model"] = connection_.model();
  }
  identity.digest = json_digest({identity.digest, open, withheld});
  identity.mapped_digest = json_digest({identity.mapped_digest, open, withheld});
  identity.withheld_digest = json_digest({identity.withheld_digest, withheld});
  identity.settings.merge(open);
  for (const auto& [name, value] : withheld) {
    identity.settings[name] = commitment(context_.undo.salt, value);
  }
}

// Takes up what an earlier process of the run observed, to compare with.
void Server::recall() {
  if (const auto* first =
          context_.earlier->timeline.identity(profile_.name, bundle::moment::before)) {
    context_.first_looks.emplace(profile_.name, *first);
  }
  for (const char* moment : {bundle::moment::before, bundle::moment::after}) {
    const auto file = context_.earlier->bundle.folder() / bundle::layout::private_folder /
                      bundle::layout::identity(profile_.name, moment);
    sidecar_ = ::access(file.c_str(), R_OK) == 0 ? read_file(file) : sidecar_;
  }
}

bool Server::still_serves() {
  if (connection_.ready()) {
    return true;
  }
  if (host::find_port_owner(launcher_.endpoint()).state == host::PortOwner::State::closed) {
    return false;
  }
  context_.recorder.record(bundle::StateObserved{profile_.name, bundle::moment::restored, false});
  context_.progress.warn(
      fmt::format("{} missed a health check: {}", profile_.name, connection_.unready_because()));
  return answers_soon();
}

void Server::throw_if_gone() {
  if (connection_.url().loopback && !access_.is_contained() &&
      host::find_port_owner(launcher_.endpoint()).state == host::PortOwner::State::closed &&
      !connection_.ready()) {
    const bool is_candidate = profile_.role == campaign::Role::candidate;
    throw TrialFailure(
        {profile_.name, is_candidate ? bundle::cause::crashed : bundle::cause::not_serving,
         is_candidate ? "stopped serving while it was probed" : "has stopped serving"});
  }
}

bool Server::answers_soon() {
  bool ready = false;
  context_.wait_until(patience_with_a_hiccup, [&] {
    ready = connection_.ready();
    return ready || connection_.key_refused() ||
           host::find_port_owner(launcher_.endpoint()).state == host::PortOwner::State::closed;
  });
  return ready;
}

// A start may write its files anew, as a hub's client does with the links in its cache. Bytes that
// were the same before that start and after it are what it loaded. That does not hold of a server
// which someone else started: its files may have been put right under it.
bool Server::is_rewritten_alike(const host::ObservedIdentity& seen) const {
  const bundle::Identity* first = find_in(context_.first_looks, profile_.name);
  if (first == nullptr || !first->unbound.empty() || !has_only_newer_files(seen)) {
    return false;
  }
  const auto was_bound = [&](const bundle::Identity* earlier) {
    return earlier != nullptr && earlier->unbound.empty() &&
           earlier->process == seen.identity.process &&
           bundle::identity_drift(*first, *earlier).empty();
  };
  bundle::Identity bound = seen.identity;
  bound.unbound.clear();
  add_request_settings(bound);
  return bundle::identity_drift(*first, bound).empty() &&
         (launcher_.started_by_this_run() || was_bound(first) ||
          was_bound(identity_ ? &*identity_ : nullptr) ||
          (context_.earlier != nullptr && was_bound(context_.earlier->timeline.identity(
                                              profile_.name, bundle::moment::restored))));
}

host::ObservedIdentity Server::look(bool serving) {
  host::ObservedIdentity seen = host::observe_identity(
      {launcher_.endpoint(), serving ? connection_.introduce() : bundle::ServerIdentity{},
       context_.machine, access_.files, context_.undo.salt, sidecar_, context_.hashing(),
       launcher_.container(), snapshots_at_launch_, context_.holds_servers_to_a_run()});
  if (is_rewritten_alike(seen)) {
    seen.identity.unbound.clear();
    seen.doubts.clear();
  }
  if (seen.identity.unbound.empty()) {
    seen.identity.unbound = serving ? launcher_.doubt_about(seen.owner) : "it no longer answers";
  }
  seen.identity.model_unlisted = connection_.model_unlisted();
  seen.identity.quirks = connection_.quirks();
  add_request_settings(seen.identity);
  return seen;
}

bool Server::deserves_another_look(const host::ObservedIdentity& observed) const {
  const bundle::Identity& seen = observed.identity;
  const bundle::Identity* first = find_in(context_.first_looks, profile_.name);
  if (seen.unbound.empty() || has_only_newer_files(observed)) {
    return false;
  }
  if (first == nullptr) {
    return access_.is_contained() && seen.executables.empty();  // its engine described nothing
  }
  return first->unbound.empty() || (!first->server.version.empty() && seen.server.version.empty());
}

void Server::observe_identity(const char* moment) {
  context_.progress.begin("Observing the identity of " + profile_.name);
  const bool restored = std::string_view(moment) == bundle::moment::restored;
  host::ObservedIdentity seen;
  context_.ask_until(
      restored ? context_.plan.campaign.snapshot.settle_timeout : patience_with_a_hiccup, [&] {
        const bool serving = restored ? still_serves() : answers_soon();
        seen = look(serving);
        return (!serving && !restored) || !deserves_another_look(seen);
      });

  if (std::string_view(moment) == bundle::moment::before) {
    seen.identity.kv_tokens = connection_.kv_tokens();
  }
  processes_ =
      seen.identity.unbound.empty() ? seen.owner.processes : std::vector<host::ProcessId>();
  is_behind_a_proxy_ = seen.doubts.contains(host::Doubt::proxy);
  sidecar_ = seen.sidecar;
  identity_ = std::move(seen.identity);
  context_.recorder.write_private(bundle::layout::identity(profile_.name, moment), sidecar_);
  record_identity(moment, *identity_);
}

bool Server::is_overdue(std::int64_t elapsed_us) const {
  constexpr std::int64_t least_us = 3'000'000;
  constexpr std::int64_t with_nothing_to_go_by_us = 30'000'000;
  return elapsed_us >
         (slowest_us_ == 0 ? with_nothing_to_go_by_us : std::max(least_us, 4 * slowest_us_));
}

std::optional<std::int64_t> Server::drain(double seconds) {
  std::optional<std::int64_t> in_progress;
  context_.wait_until(seconds, [&] {
    in_progress = connection_.requests_in_progress();
    return in_progress.value_or(0) == 0;
  });
  return in_progress;
}

}  // namespace qualify::runner
