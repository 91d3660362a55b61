// The last look before publishing. The bundle keeps its own facts public by construction; prompts,
// cases, model text and reviews can hold anything.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace qualify::publish {

class Scanner {
 public:
  // `own_names` are private texts of this very run, by what they are. A hit that begins with any of
  // `allowed` is let through.
  Scanner(std::map<std::string, std::string> own_names, std::vector<std::string> allowed)
      : own_names_(std::move(own_names)), allowed_(std::move(allowed)) {}

  void scan(const std::string& name, std::string_view bytes);

  bool clean() const { return hits_.empty(); }
  // Each hit and the files that hold it, up to a limit. Only the start of a secret is shown.
  std::string findings() const;

 private:
  struct Place {
    std::string file;
    std::size_t line = 0;
  };
  struct Hit {
    std::map<std::string, std::size_t> first_lines;  // by file
    std::string kind;
    std::string shown;
  };

  void scan_text(const Place& place, std::string_view text);
  void add_hit(const Place& place, const std::string& kind, std::string_view text, bool secret);

  std::map<std::string, std::string> own_names_;
  std::vector<std::string> allowed_;
  std::vector<Hit> hits_;
  std::map<std::string, std::size_t, std::less<>> positions_;  // in hits_, by text
  std::size_t unlisted_ = 0;
};

// What a determined reader could get out of a file. A reply lies in JSON within JSON, perhaps in a
// compressed segment or in base64, and a stream spreads each word over several events.

// `line` counts from 1, and is 0 for a file that is one JSON value.
void for_each_readable_text(const std::string& name, std::string_view bytes,
                            const std::function<void(std::size_t line, std::string_view)>& visit);

}  // namespace qualify::publish
