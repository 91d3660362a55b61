#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "consistency.hpp"
#include "qualify/campaign/load.hpp"
#include "typed.hpp"

namespace qualify::campaign {
namespace {

bool mentions_port(const Value& table) {
  std::vector<std::string> texts = table["command"].texts();
  for (const auto& [name, value] : table["env"].text_members()) {
    texts.push_back(value);
  }
  return std::ranges::any_of(
      texts, [](const std::string& text) { return contains(text, port_placeholder); });
}

void check_child(const Value& table, const std::string& where, Complaints& complaints) {
  for (const char* key : {"start", "stop"}) {
    if (table[key].present()) {
      complaints.at_key(member_of(where, key), "qualify starts and stops a \"command\" itself",
                        "keep command, or url with start and stop");
    }
  }
  if (!table["url"].present() && !mentions_port(table)) {
    complaints.at_value(where + "/command", "the command does not say which port it serves on",
                        "put {port} in an argument, or add its url");
  }
}

void check_service(const Profile& profile, const Value& table, const std::string& where,
                   Complaints& complaints) {
  if (!table["url"].present()) {
    complaints.at_value(where, fmt::format("{} has no server", profile.name),
                        "add url for one that is serving, or command for one to start");
  }
  if (table["stop"].present() && !table["start"].present()) {
    complaints.at_key(where + "/stop", "nothing would start it again", "add start");
  }
  if (profile.launch == Launch::service && profile.role != Role::incumbent &&
      !table["stop"].present()) {
    complaints.at_key(where + "/start", "nothing would stop it after the trial", "add stop");
  }
}

void check_recorded(const Value& table, const std::string& where, Complaints& complaints) {
  for (const char* key : {"url", "command", "start", "stop"}) {
    if (table[key].present()) {
      complaints.at_key(member_of(where, key), "a baseline takes the place of a server",
                        "keep one");
    }
  }
}

void check_exclusive(const Profile& profile, const Value& data, Complaints& complaints) {
  const std::string where = pointer_to(profile) + "/exclusive";
  const Value incumbent = data[incumbent_name];
  if (profile.launch == Launch::attached) {
    complaints.at_key(where, "an exclusive profile is started once the incumbent has stopped",
                      "give it command, or start and stop");
  }
  if (incumbent.present() && !incumbent["command"].present() && !incumbent["stop"].present() &&
      !incumbent["baseline"].present()) {
    complaints.at_key(where, "the incumbent must be stopped first, and has no command for that",
                      "add stop and start to [incumbent]");
  }
}

void check_inheritance(const Campaign& campaign, const Profile& profile, const Value& table,
                       Complaints& complaints) {
  const std::string where = pointer_to(profile);
  const Profile* incumbent = campaign.profile(incumbent_name);
  if (!table["inherit"].present() || !table["inherit"].flag()) {
    if (table["unset"].present()) {
      complaints.at_key(where + "/unset", "it inherits no variables", "add inherit = true");
    }
  } else if (profile.launch != Launch::child) {
    complaints.at_key(where + "/inherit", "only a command inherits", "remove it, or add command");
  } else if (incumbent == nullptr || !incumbent->needs_restoration()) {
    complaints.at_key(where + "/inherit", "there is no running incumbent to inherit from",
                      "give [incumbent] a url; or remove this, and write the command whole");
  }
}

void check_container(const Profile& profile, const Value& table, const std::string& where,
                     Complaints& complaints) {
  const bool contained = table["container"].present() || table["identity_command"].present();
  if (contained && profile.launch == Launch::child) {
    complaints.at_key(where + "/command", "ending a command would leave its container running",
                      "give url, start and stop instead");
  }
  if (table["container"].text_or_empty().starts_with('-')) {
    complaints.at_value(where + "/container", "that is no container's name");
  }
  for (const auto& [inside, here] : table["mounts"].text_members()) {
    if (!contained || !inside.starts_with('/')) {
      complaints.at_key(member_of(where + "/mounts", inside), "that is no path in a container",
                        contained ? "begin it with /" : "add container or identity_command");
    }
  }
}

void check_routing(const Value& table, const std::string& where, Complaints& complaints) {
  if (table["close"].present() != table["open"].present()) {
    complaints.at_key(where + (table["close"].present() ? "/close" : "/open"),
                      "close and open go together", "add the other");
  } else if (table["close"].present() && !table["stop"].present()) {
    complaints.at_key(where + "/close", "only a service that is stopped is closed",
                      "add start and stop");
  }
}

void check_reclaim(const Profile& profile, const Value& table, const std::string& where,
                   Complaints& complaints) {
  if (profile.reclaim_delay && table["files"].items().empty()) {
    complaints.at_key(where + "/reclaim_page_cache", "only a profile's own files are reclaimed",
                      "list its weights under files");
  } else if (profile.reclaim_delay && profile.launch == Launch::attached) {
    complaints.at_key(where + "/reclaim_page_cache", "that follows a start, and this has none",
                      "give it command, or start and stop");
  }
}

}  // namespace

void check_snapshot(const Campaign& campaign, const Value& data, Complaints& complaints) {
  const std::vector<Value> checks = data["snapshot"]["check"].items();
  if (!campaign.restored && !(checks.empty() && data["snapshot"]["files"].items().empty())) {
    complaints.at_key("/snapshot", "the snapshot is part of an incumbent's restoration",
                      "add an [incumbent] that is already serving");
  }
  std::set<std::string> names;
  for (std::size_t index = 0; index < checks.size(); ++index) {
    const Value& check = checks[index];
    const std::string where = fmt::format("/snapshot/check/{}", index);
    if (check["url"].present() == check["command"].present()) {
      complaints.at_value(where, "a check has either a url or a command", "give one of them");
    }
    if (!names.insert(check["name"].text()).second) {
      complaints.at_value(where + "/name", "that name is taken", "give this check one of its own");
    }
  }
}

void check_profiles(const Campaign& campaign, const Value& data, Complaints& complaints) {
  for (const Profile& profile : campaign.profiles) {
    const std::string where = pointer_to(profile);
    const Value table = profile_table(data, profile);
    if (profile.role == Role::control &&
        (profile.name == incumbent_name || profile.name == candidate_name)) {
      complaints.at_key(where, "a control cannot be called " + profile.name, "rename it");
    }
    if (profile.launch == Launch::recorded) {
      check_recorded(table, where, complaints);
    } else if (profile.launch == Launch::child) {
      check_child(table, where, complaints);
    } else {
      check_service(profile, table, where, complaints);
    }
    if (profile.exclusive) {
      check_exclusive(profile, data, complaints);
    }
    check_inheritance(campaign, profile, table, complaints);
    check_container(profile, table, where, complaints);
    check_routing(table, where, complaints);
    check_reclaim(profile, table, where, complaints);
  }
}

}  // namespace qualify::campaign
