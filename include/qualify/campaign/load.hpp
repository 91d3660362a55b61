// A campaign as its author wrote it, private values included.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "qualify/base/basics.hpp"
#include "qualify/campaign/campaign.hpp"
#include "qualify/campaign/complaints.hpp"

namespace qualify::campaign {

inline constexpr std::string_view port_placeholder = "{port}";

// How to reach and launch a profile. None of it may be published.
struct Access {
  std::string where;  // the JSON pointer to its table, for complaints
  std::string url;
  std::string model;
  std::string router_url;
  std::string router_model;
  std::vector<std::string> command;
  std::vector<std::string> start;
  std::vector<std::string> stop;
  std::vector<std::string> close;
  std::vector<std::string> open;
  std::map<std::string, std::string> environment;
  std::string container;
  std::vector<std::string> identity_command;
  std::vector<std::string> log_command;
  std::map<std::string, std::string>
      mounts;                   // from a path in the container to an absolute one here
  std::vector<fs::path> files;  // absolute
  std::string api_key_env;
  std::map<std::string, std::string> headers;
  std::string extra_body;  // a JSON object
  std::string ca_file;
  bool inherits = false;
  std::vector<std::string> unset;
  // In a switch on one address, where `close` and `open` are those of the other profile.
  std::optional<std::map<std::string, std::string>> router_environment;

  bool is_contained() const { return !container.empty() || !identity_command.empty(); }
};

struct LoadedCampaign {
  SourceText source;
  fs::path folder;  // absolute; commands run here
  Value data;       // with the defaults filled in
  Inputs inputs;
  Campaign campaign;
  Value written;  // `data` with only the keys that the file gives

  Access access(const Profile& profile) const;
  // Empty if the incumbent has none.
  fs::path baseline() const;
  // Of what it runs, defaults included, however its file is laid out.
  std::string digest() const;
};

// A reviewer has the campaign and its cases, but not the weights that it names.
enum class Paths { must_exist, may_be_absent };

// Changes a campaign as its file has it, for the options of a command.
using Amend = std::function<void(Json& document)>;

// Both throw CampaignError with every fault that they find.
LoadedCampaign load_campaign(const fs::path& file, const StepKinds& kinds,
                             Paths paths = Paths::must_exist, const Amend& amend = {});
// For a campaign that a command made up, as TOML or JSON. `origin` stands in for the file's name.
LoadedCampaign load_campaign_text(std::string origin, std::string text, const StepKinds& kinds);

// From the `data` of a campaign that was loaded once, as JSON text. It looks at no file, and has no
// inputs, so it serves to restore the incumbent whatever has been moved since.
LoadedCampaign reload(const std::string& data, fs::path folder, const StepKinds& kinds);

// The keys of a profile that go into its requests, so that a recording holds only for them.
inline constexpr std::array request_keys = {"token_budget", "temperature", "top_p", "thinking"};

Value profile_table(const Value& data, const Profile& profile);

}  // namespace qualify::campaign
