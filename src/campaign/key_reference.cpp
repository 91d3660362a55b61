#include <fmt/core.h>

#include "campaign_keys.hpp"
#include "conform.hpp"
#include "qualify/campaign/reference.hpp"

namespace qualify::campaign {
namespace {

std::string default_cell(const Key& key) {
  if (key.required) {
    return "required";
  }
  return key.fallback.empty() ? "" : '`' + key.fallback + '`';
}

std::string key_section(std::string_view heading, std::string_view summary,
                        const std::vector<Key>& keys) {
  std::string text =
      fmt::format("\n## {}\n\n{}\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n",
                  heading, summary);
  for (const Key& key : keys) {
    text += fmt::format("| `{}` | {} | {} | {} |\n", key.name,
                        key.shape.type == Type::duration ? "a duration" : describe(key.shape),
                        default_cell(key), key.help);
  }
  return text;
}

}  // namespace

std::string key_reference(const StepKinds& kinds) {
  const Shape campaign = campaign_shape(kinds);
  std::string text = fmt::format(
      "# Campaign keys\n\n`qualify schema --format markdown` prints this page. A duration is {}.\n",
      describe(shape::duration()));
  text += key_section("Top level", "[Campaigns](campaigns.md) shows how they fit together.",
                      campaign.keys);
  for (const Key& key : campaign.keys) {
    const Shape& table = key.shape.type == Type::list ? key.shape.item.front() : key.shape;
    if (key.name == "candidate") {
      text +=
          key_section("Profiles", "`[incumbent]`, `[candidate]` and `[control.NAME]`.", table.keys);
    } else if (key.name != "incumbent" && table.type == Type::table) {
      text += key_section('`' + key.name + '`', key.help, table.keys);
    }
  }
  for (const StepKind* kind : kinds) {
    std::vector<Key> keys = step_keys(*kind);
    std::erase_if(keys, [](const Key& key) { return key.name == "kind"; });
    text += key_section("Step `" + kind->name + '`', kind->summary, keys);
  }
  return text;
}

}  // namespace qualify::campaign
