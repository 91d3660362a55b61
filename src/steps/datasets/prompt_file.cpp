#include "prompt_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <unordered_map>

#include "grading/graders.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/digest.hpp"
#include "qualify/base/errors.hpp"
#include "qualify/base/text.hpp"

namespace qualify::steps {
namespace {

constexpr std::int64_t prompt_bytes_per_token = 4;

bool names_local_file(const protocol::Part& part) {
  return part.kind != protocol::Part::Kind::text && !part.value.starts_with("data:") &&
         !part.value.starts_with("http://") && !part.value.starts_with("https://");
}

// Only media is attached, so a file of cases from elsewhere cannot pull any other into a bundle.
std::string_view media_type_of(const std::string& name) {
  static const std::map<std::string, std::string_view> types = {
      {"png", "image/png"},   {"jpg", "image/jpeg"},      {"jpeg", "image/jpeg"},
      {"gif", "image/gif"},   {"webp", "image/webp"},     {"bmp", "image/bmp"},
      {"mp4", "video/mp4"},   {"mov", "video/quicktime"}, {"mkv", "video/x-matroska"},
      {"webm", "video/webm"}, {"avi", "video/x-msvideo"}};
  std::string ending = name.substr(name.rfind('.') + 1);
  boost::to_lower(ending);
  const auto found = types.find(ending);
  if (found == types.end() || contains(name, '\0')) {
    throw RowError(in_quotes(name) + " is no URL, and no image or video file",
                   "give a data: URL, or a file such as a .png, .jpg, .webp, .mp4 or .webm");
  }
  return found->second;
}

std::string id_of_row(const Row& row) {
  const Cell* cell = row.find("id");
  if (cell == nullptr || trimmed(cell->text).empty()) {
    return fmt::format("line/{}", row.line);
  }
  std::string id = visible(trimmed(cell->text));
  std::ranges::replace(id, '#', '_');
  return id;
}

std::string_view input_bytes(const campaign::Inputs& inputs, const std::string& digest) {
  const auto found = inputs.find(digest);
  if (found == inputs.end()) {
    throw VerifyError("a step names a file that is not among the plan's inputs");
  }
  return found->second;
}

}  // namespace

campaign::Key prompt_file_key(std::string help) {
  return {"file", campaign::shape::input(), std::move(help)};
}

campaign::Key attachments_key() {
  return {"attachments", campaign::shape::list(campaign::shape::input(), 0, 1'000'000),
          "Filled in by qualify: the images and videos that `file` names."};
}

campaign::FileReport PromptFile::inspect(const campaign::Value& settings,
                                         const campaign::Inputs& inputs, const OwnFields& own,
                                         const UseRow& check) {
  const auto check_all = [&](const Row& row, const RowRequest& request) {
    refuse_unsent_fields(row, own);
    protocol::ChatRequest options{.tools = request.tools};
    add_row_options(row, options);
    if (check) {
      check(row, request);
    }
  };
  return PromptFile(settings, inputs, own, check_all).report_;
}

std::optional<PromptFile> PromptFile::open(const campaign::Value& settings,
                                           const campaign::Inputs& inputs, const OwnFields& own,
                                           const UseRow& see) {
  if (!settings["file"].present()) {
    return std::nullopt;
  }
  PromptFile file(settings, inputs, own, see);
  for (const std::string& digest : settings["attachments"].texts()) {
    file.attachment_bytes_.push_back(input_bytes(inputs, digest));
  }
  if (!file.report_.problems.empty() ||
      file.attachment_bytes_.size() != file.report_.attachments.size()) {
    throw VerifyError("a step's file has bad rows, or lacks its attachments");
  }
  return file;
}

PromptFile::PromptFile(const campaign::Value& settings, const campaign::Inputs& inputs,
                       const OwnFields& own, const UseRow& use)
    : source_(
          open_rows(input_bytes(inputs, settings["file"].text()), fields_in_file(settings, own))) {
  std::unordered_map<std::string, std::size_t> lines;  // by id
  report_.problems = source_->read([&](const Row& row) {
    const RowRequest request = request_of(row);
    Entry entry{id_of_row(row), row.text};
    if (const auto [first, fresh] = lines.emplace(entry.id, row.line); !fresh) {
      if (row.find("id") != nullptr) {
        throw RowError(fmt::format("line {} has the id \"{}\" too", first->second, entry.id),
                       R"(give each row its own, or ignore them with fields = { id = "" })");
      }
      entry.id += fmt::format("/{}", entries_.size() + 1);  // a whole array on one line
    }
    note_parts(request, row.line);
    if (use) {
      use(row, request);
    }
    entries_.push_back(std::move(entry));
  });
}

void PromptFile::note_parts(const RowRequest& request, std::size_t line) {
  constexpr std::int64_t media_bytes = 500 * prompt_bytes_per_token;
  for (const protocol::Message& message : request.messages) {
    for (const protocol::Part& part : message.parts) {
      prompt_bytes_ +=
          part.kind == protocol::Part::Kind::text ? std::ssize(part.value) : media_bytes;
      if (names_local_file(part) && !attachment_numbers_.contains(part.value)) {
        media_type_of(part.value);
        attachment_numbers_[part.value] = report_.attachments.size();
        // The rows may have been written on Windows.
        report_.attachments.push_back({line, boost::replace_all_copy(part.value, "\\", "/")});
      }
    }
  }
}

protocol::ChatRequest PromptFile::request(std::size_t index, const UseRow& read_own) const {
  const Row row = source_->read_again(entries_[index].text);
  RowRequest given = request_of(row);
  protocol::ChatRequest request{.tools = given.tools};
  try {
    add_row_options(row, request);
    if (read_own) {
      read_own(row, given);
    }
  } catch (const RowError& error) {
    throw VerifyError("a step's file has a bad row: {}", error.what());
  }
  request.messages = std::move(given.messages);
  for (protocol::Message& message : request.messages) {
    for (protocol::Part& part : message.parts) {
      if (names_local_file(part)) {
        const std::string_view bytes = attachment_bytes_[attachment_numbers_.at(part.value)];
        part.value = fmt::format("data:{};base64,{}", media_type_of(part.value), to_base64(bytes));
      }
    }
  }
  return request;
}

std::int64_t PromptFile::typical_tokens() const {
  constexpr std::int64_t template_tokens = 30;
  return template_tokens + prompt_bytes_ / prompt_bytes_per_token / std::ssize(entries_);
}

campaign::FileReport inspect_prompts(const campaign::Value& settings,
                                     const campaign::Inputs& inputs) {
  return PromptFile::inspect(settings, inputs, {}, {});
}

void begin_with(protocol::ChatRequest& request, const std::string& text) {
  std::vector<protocol::Part>& parts = request.messages.front().parts;
  if (parts.empty() || parts.front().kind != protocol::Part::Kind::text) {
    parts.insert(parts.begin(), protocol::Part{});
  }
  parts.front().value.insert(0, text);
}

}  // namespace qualify::steps
