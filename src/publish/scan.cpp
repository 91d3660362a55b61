#include "scan.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "qualify/base/text.hpp"

namespace qualify::publish {
namespace {

constexpr std::size_t most_listed_hits = 25;
constexpr std::size_t most_listed_files = 4;
constexpr std::size_t shown_of_a_secret = 8;

struct Detector {
  const char* kind;
  bool secret;
  LazyRE2 pattern;  // its one group is the hit
};

const auto& detectors() {
  static const Detector all[] = {
      {"a private key", false, {R"((-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----))", RE2::Latin1}},
      {"a key or token",
       true,
       {R"(\b(sk-[\w-]{16,}|hf_[[:alnum:]]{30,}|gh[pousr]_[[:alnum:]]{30,}|github_pat_\w{30,})"
        R"(|glpat-[\w-]{20,}|nvapi-[\w-]{30,}|xox[abprs]-[\w-]{10,}|(?:AKIA|ASIA)[A-Z\d]{16}\b)"
        R"(|AIza[\w-]{35}|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*))",
        RE2::Latin1}},
      {"a password or token",
       true,
       {R"((?i)(?:password|passwd|api[_-]?key|(?:access|auth)[_-]token)"
        R"(|(?:client|api)[_-]secret|secret[_-](?:access[_-])?key)["']? *[=:] *["']?)"
        R"(([\w.+/=!@#$%^&*-]{8,}:?))",
        RE2::Latin1}},
      // After these words, a run of plain letters is prose.
      {"a password or token",
       true,
       {R"((?i)(?:\bbearer +|authorization["']?: *["']?basic +|\btoken *= *["']?))"
        R"(([\w.+/=-]{16,}|[\w.+/=-]{7,}[\d=][\w.+/=-]*|\d[\w.+/=-]{7,}))",
        RE2::Latin1}},
      {"a home path",
       false,
       {R"(((?:/home/|/Users/|/root/|\b[A-Za-z]:\\+Users\\+)[\w.-]+))", RE2::Latin1}},
      {"an e-mail address",
       false,
       {R"(([\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}))", RE2::Latin1}},
      {"a URL", false, {R"(([A-Za-z][\w+.-]*://[^\s"'<>\\]+))", RE2::Latin1}},
      // Of the one-digit networks, only those that are not mostly section numbers.
      {"an IP address",
       false,
       {R"((?:^|[^\w.])((?:25[0-5]|2[0-4]\d|1?\d\d|[189])(?:\.(?:25[0-5]|2[0-4]\d|1?\d?\d)){3})\b)",
        RE2::Latin1}},
      // Global, private and link-local IPv6. Other runs of hex digits and colons are mostly code.
      {"an IP address",
       false,
       {R"((?i)\b((?:[23][\da-f]{3}|f[cd][\da-f]{2}|fe[89ab][\da-f]))"
        R"((?:(?::[\da-f]{1,4}){7}|(?::[\da-f]{1,4}){0,5}:(?::[\da-f]{1,4}){1,6}))\b)",
        RE2::Latin1}},
      {"a GPU's UUID", false, {R"(((?:GPU|MIG)-[[:xdigit:]]{8}-[[:xdigit:]-]{27}))", RE2::Latin1}},
      {"a process id", false, {R"((?i)\b(pid[ =:]+\d+))", RE2::Latin1}},
      {"a phone number", false, {R"((\+\d{1,3}(?:[ -]\(?\d{2,5}\)?){2,4}\d\d)\b)", RE2::Latin1}},
      {"a card or social security number",
       true,
       {R"(\b([3-6]\d{3}(?:[ -]\d{4}){3}|\d{3}-\d\d-\d{4})\b)", RE2::Latin1}}};
  return all;
}

// Loopback, the type of every signed statement, and a commitment.
bool is_harmless(std::string_view hit) {
  static const RE2 harmless(R"((\w+://)?(127(\.\d+){3}|localhost|\[::1\])(:\d+)?([/?#].*|[.,;)`]*))"
                            R"(|https://in-toto\.io/Statement/v1|withheld:)",
                            RE2::Latin1);
  return RE2::FullMatch(hit, harmless) && hit.find("://") == hit.rfind("://");
}

bool has_whole_word(std::string_view text, std::string_view word) {
  const auto in_word = [&](std::size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0);
  };
  for (auto at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!in_word(at - 1) && !in_word(at + word.size())) {
      return true;
    }
  }
  return false;
}

}  // namespace

void Scanner::scan(const std::string& name, std::string_view bytes) {
  for_each_readable_text(name, bytes, [&](std::size_t line, std::string_view text) {
    scan_text({name, line}, text);
  });
}

void Scanner::scan_text(const Place& place, std::string_view text) {
  for (const Detector& detector : detectors()) {
    re2::StringPiece rest = text;
    for (re2::StringPiece found; RE2::FindAndConsume(&rest, *detector.pattern, &found);) {
      if (const std::string_view hit(found.data(), found.size()); !is_harmless(hit)) {
        add_hit(place, detector.kind, hit, detector.secret);
      }
    }
  }
  for (const auto& [kind, own_name] : own_names_) {
    if (has_whole_word(text, own_name)) {
      add_hit(place, kind, own_name, false);
    }
  }
}

void Scanner::add_hit(const Place& place, const std::string& kind, std::string_view text,
                      bool secret) {
  if (std::ranges::any_of(allowed_, [&](const auto& start) { return text.starts_with(start); })) {
    return;
  }
  if (const auto known = positions_.find(text); known != positions_.end()) {
    hits_[known->second].first_lines.emplace(place.file, place.line);
  } else if (hits_.size() == most_listed_hits) {
    ++unlisted_;
  } else {
    positions_.emplace(text, hits_.size());
    const std::size_t length = secret ? std::min(shown_of_a_secret, text.size() / 2) : 120;
    hits_.push_back({{{place.file, place.line}}, kind, visible(text, length)});
  }
}

std::string Scanner::findings() const {
  std::string lines;
  for (const Hit& hit : hits_) {
    lines += fmt::format("  {}: {}\n", hit.kind, hit.shown);
    std::size_t listed = 0;
    for (const auto& [file, line] : hit.first_lines) {
      if (listed++ == most_listed_files) {
        lines += fmt::format("      and in {} more\n", hit.first_lines.size() - most_listed_files);
        break;
      }
      lines += fmt::format("      in {}{}\n", file, line == 0 ? "" : fmt::format(":{}", line));
    }
  }
  return unlisted_ == 0 ? lines : fmt::format("{}  and {} more\n", lines, unlisted_);
}

}  // namespace qualify::publish
