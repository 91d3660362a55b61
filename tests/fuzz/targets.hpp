// Each target feeds arbitrary bytes to a parser. It may be refused only with the parser's own
// error, and what is accepted must keep the parser's promises.
#pragma once

#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace qualify::fuzz {

void event_stream(std::string_view input);
void tool_calls(std::string_view input);
void journal(std::string_view input);
void envelope(std::string_view input);
void npy(std::string_view input);
void imports(std::string_view input);
void logs(std::string_view input);
void json_schema(std::string_view input);
void server_pages(std::string_view input);
void shell_script(std::string_view input);
void config_file(std::string_view input);
void launch(std::string_view input);

// By the name of the folder that holds its inputs.
inline const std::map<std::string, void (*)(std::string_view)> targets = {
    {"event_stream", event_stream},
    {"tool_calls", tool_calls},
    {"journal", journal},
    {"envelope", envelope},
    {"npy", npy},
    {"imports", imports},
    {"logs", logs},
    {"json_schema", json_schema},
    {"server_pages", server_pages},
    {"shell_script", shell_script},
    {"config_file", config_file},
    {"launch", launch}};

// No parser catches this type.
inline void require(bool holds, const char* promise) {
  if (!holds) {
    throw std::logic_error(promise);
  }
}

std::vector<std::string> split_at(char separator, std::string_view text);

// The path of a file in memory with those bytes, until the next call.
std::string as_a_file(std::string_view bytes);

}  // namespace qualify::fuzz
