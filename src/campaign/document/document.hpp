// TOML and JSON text to one kind of data, with the position of everything in it.
#pragma once

#include <optional>

#include "qualify/base/basics.hpp"
#include "qualify/campaign/complaints.hpp"
#include "qualify/campaign/value.hpp"

namespace qualify::campaign {

// Fills in `source`. Throws CampaignError if the file cannot be read or parsed.
Json read_document(const fs::path& file, SourceText& source);

Json parse_document(SourceText& source);
Json read_toml(SourceText& source);
Json read_json(SourceText& source);

// Notes where the value at that JSON pointer stands, or refuses it for being past a limit.
void note_value(SourceText& source, const std::string& where, Position position);

// Counted from 1, and without its end.
std::string_view line_of(std::string_view text, std::size_t line);

// Throws the CampaignError for one fault.
[[noreturn]] void refuse(const SourceText& source, Position position, std::string_view problem,
                         std::string_view remedy = "");
// The same for a parser's fault, with a better remedy than `otherwise` if the line suggests one.
[[noreturn]] void refuse_syntax(const SourceText& source, Position position,
                                std::string_view problem, std::string_view otherwise);

}  // namespace qualify::campaign
