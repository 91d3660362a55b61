// TOML and JSON text to one kind of data, with the position of everything in it.
#pragma once

#include <filesystem>

#include "qualify/campaign/complaints.hpp"
#include "qualify/campaign/value.hpp"

namespace qualify::campaign {

// Fills in `source`. Throws CampaignError if the file cannot be read or parsed.
Json read_document(const std::filesystem::path& file, Source& source);

Json read_toml(Source& source);
Json read_json(Source& source);

// Throws the CampaignError for one fault.
[[noreturn]] void refuse(const Source& source, Position position, std::string_view problem,
                         std::string_view remedy = "");

}  // namespace qualify::campaign
