#include "masking.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

namespace qualify::protocol {
namespace {

constexpr std::size_t shortest_secret = 8;

bool is_word_byte(char byte) {
  return (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'z') ||
         (byte >= 'A' && byte <= 'Z');
}

void find_copies(std::string_view text, std::string_view wanted, bool whole_word, Edits& edits) {
  const auto splits_word = [text](std::size_t at) {
    return at > 0 && at < text.size() && is_word_byte(text[at - 1]) && is_word_byte(text[at]);
  };
  for (std::size_t at = text.find(wanted); at != std::string_view::npos && !wanted.empty();
       at = text.find(wanted, at + 1)) {
    std::size_t end = at + wanted.size();
    if (whole_word && (splits_word(at) || splits_word(end))) {
      continue;
    }
    if (whole_word && text.substr(end).starts_with('/')) {  // what lies under it is private too
      end = std::min(text.find_first_of(" \t\r\n\"'<>:,;)", end), text.size());
    }
    edits.push_back({text.substr(at, end - at), std::string(private_placeholder)});
    at = end - 1;
  }
}

void find_private_shapes(std::string_view text, Edits& edits) {
  // The one group is what is masked.
  static const LazyRE2 shapes[] = {
      {R"(([a-zA-Z][\w+.-]*://[^\s"'<>]+))", RE2::Latin1},
      {R"(([\w.+-]+@[\w-]+(?:\.[\w-]+)+))", RE2::Latin1},
      {R"((?:^|[^\w/<.~-])((?:~\w*|\.\.?)?/[^\s"'`<>:,;()\[\]{}]+))", RE2::Latin1},
      {R"(((?:[\w.-]+/)+[\w.-]+\.[a-zA-Z]\w*))", RE2::Latin1},
      {R"(\b([a-zA-Z]:\\[^\s"'<>]+))", RE2::Latin1},
      {R"((?i)\bpid[ =:]+(\d+))", RE2::Latin1},
      {R"(\b(GPU-[[:xdigit:]-]{36}))", RE2::Latin1},
      {R"(\b(\d{1,3}(?:\.\d{1,3}){3})\b)", RE2::Latin1},
      {R"(\b((?:[[:xdigit:]]{1,4}:){7}[[:xdigit:]]{1,4})"
       R"(|(?:[[:xdigit:]]{1,4}:)+(?::[[:xdigit:]]{1,4})+)\b)",
       RE2::Latin1},
  };
  static const RE2 loopback(R"(127(?:\.\d+){3}|0\.0\.0\.0)");
  for (const LazyRE2& shape : shapes) {
    re2::StringPiece rest = text;
    for (re2::StringPiece found; RE2::FindAndConsume(&rest, *shape, &found);) {
      if (!RE2::FullMatch(found, loopback)) {
        edits.push_back({{found.data(), found.size()}, std::string(private_placeholder)});
      }
    }
  }
}

Edits without_overlaps(Edits edits) {
  std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return edit.part.data(); });
  Edits apart;
  for (Edit& edit : edits) {
    if (apart.empty() || apart.back().part.end() <= edit.part.begin()) {
      apart.push_back(std::move(edit));
    } else {
      std::string_view& part = apart.back().part;
      part = {part.begin(), std::max(part.end(), edit.part.end())};
    }
  }
  return apart;
}

std::vector<Read> moved_reads(std::string_view text, const Edits& edits,
                              const std::vector<Read>& reads) {
  std::vector<Read> moved;
  moved.reserve(reads.size());
  auto edit = edits.begin();
  std::size_t removed = 0;
  std::size_t added = 0;
  for (const Read& read : reads) {
    const char* end = text.data() + std::min(read.end, text.size());
    for (; edit != edits.end() && edit->part.end() <= end; ++edit) {
      removed += edit->part.size();
      added += edit->replacement.size();
    }
    end = edit == edits.end() ? end : std::min(end, edit->part.data());
    const std::size_t offset = end - text.data() + added - removed;
    if (offset > (moved.empty() ? 0 : moved.back().end)) {
      moved.push_back({.end = offset, .at_us = read.at_us});
    }
  }
  return moved;
}

}  // namespace

void find_secrets(std::string_view text, const PrivateText& hidden, Edits& edits) {
  for (const std::string& secret : hidden.secrets) {
    if (secret.size() >= shortest_secret) {
      find_copies(text, secret, false, edits);
    }
  }
}

void find_private_text(std::string_view text, const PrivateText& hidden, Edits& edits) {
  for (const std::string& secret : hidden.secrets) {
    find_copies(text, secret, secret.size() < shortest_secret, edits);
  }
  for (const std::string& string : hidden.strings) {
    find_copies(text, string, true, edits);
  }
  if (text.find_first_of("/@:.") != std::string_view::npos) {
    find_private_shapes(text, edits);
  }
}

std::string apply_edits(std::string_view text, Edits edits, std::vector<Read>* reads) {
  edits = without_overlaps(std::move(edits));
  if (reads) {
    *reads = moved_reads(text, edits, *reads);
  }
  std::string edited;
  edited.reserve(text.size());
  const char* copied = text.data();
  for (const Edit& edit : edits) {
    edited.append(copied, edit.part.data()).append(edit.replacement);
    copied = edit.part.end();
  }
  return edited.append(copied, text.end());
}

}  // namespace qualify::protocol
