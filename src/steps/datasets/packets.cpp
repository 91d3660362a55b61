#include "packets.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "grading/compiled.hpp"
#include "grading/graders.hpp"
#include "grading/schema.hpp"
#include "qualify/base/basics.hpp"
#include "qualify/base/text.hpp"
#include "row_json.hpp"

namespace qualify::steps {
namespace {

constexpr std::size_t default_packets = 24;

std::string route_of_row(const Row& row) {
  const std::string_view route = trimmed(row.at("expect").text);
  if (route.empty() || route.starts_with('{') || route.starts_with('[')) {
    throw RowError("expect is not a route label", R"(give the label alone, such as "hold")");
  }
  return std::string(route);
}

// OpenAI's `response_format` holds the schema one or two levels down. Taken for a schema itself, it
// would accept anything.
std::string usable_schema(const std::string& text) {
  const RowJson whole = parse_row_json(text, "the schema");
  const RowJson& named = whole.contains("json_schema") ? whole["json_schema"] : whole;
  std::string schema =
      named.contains("schema") && !named.contains("properties") ? named["schema"].dump() : text;
  if (const auto flaw = schema_flaw(schema)) {
    throw RowError("the schema cannot be used: " + visible(*flaw),
                   "write a JSON Schema of draft 7");
  }
  return schema;
}

std::string schema_of_row(const Row& row, const campaign::Value& settings) {
  const Cell* own = row.find("schema");
  const std::string text = own == nullptr ? settings["schema"].text_or_empty() : own->text;
  if (text.empty()) {
    return "";
  }
  if (own == nullptr && !trimmed(text).starts_with('{')) {
    throw RowError("this row has no schema, and the step's `schema` is not one",
                   "in the campaign, give the JSON itself and not a file's name");
  }
  return compiled_once(text, [&] { return usable_schema(text); });
}

}  // namespace

bool proceeds(const std::vector<std::string>& labels, std::string_view route) {
  return std::ranges::any_of(
      labels, [&](const std::string& label) { return boost::iequals(trimmed(route), label); });
}

campaign::FileReport PacketSet::inspect(const campaign::Value& settings,
                                        const campaign::Inputs& inputs) {
  return PromptFile::inspect(
      settings, inputs, own_fields(), [&](const Row& row, const RowRequest&) {
        route_of_row(row);
        const std::string schema = schema_of_row(row, settings);
        if (!schema.empty() && is_schema_by_mistake(schema)) {
          throw RowError(
              "the schema has no keyword of JSON Schema, so any JSON would fit it",
              R"(write a schema, not a sample, or ignore it with fields = { schema = "" })");
        }
      });
}

PacketSet::PacketSet(const campaign::Value& settings, const campaign::Inputs& inputs)
    : settings_(settings), set_(settings["set"].text()) {
  const std::vector<std::string> labels = settings["proceed"].texts();
  file_ = PromptFile::open(settings, inputs, own_fields(), [&](const Row& row, const RowRequest&) {
    expects_to_proceed_ = expects_to_proceed_ || proceeds(labels, route_of_row(row));
  });
  expects_to_proceed_ = file_ ? expects_to_proceed_ : proceeds(labels, "proceed");
  size_ = settings["count"].optional_integer().value_or(file_ ? file_->size() : default_packets);
  size_ = file_ ? std::min(size_, file_->size()) : size_;
}

std::string PacketSet::id(std::size_t index) const {
  return file_ ? file_->id(index) : generated_packet_id(set_, index);
}

Packet PacketSet::at(std::size_t index) const {
  if (!file_) {
    return generated_packet(set_, index);
  }
  Packet packet;
  packet.request = file_->request(index, [&](const Row& row, const RowRequest&) {
    packet.expected = route_of_row(row);
    packet.schema = schema_of_row(row, settings_);
  });
  return packet;
}

std::vector<std::string> PacketSet::warnings() const {
  std::vector<std::string> all = file_ ? file_->warnings() : std::vector<std::string>();
  if (!expects_to_proceed_) {
    all.push_back(fmt::format(
        "no packet expects a go-ahead label ({}); if yours is another, list it in proceed, or "
        "unsafe_proceeds will not count it",
        visible(joined(settings_["proceed"].texts(), ", "))));
  }
  return all;
}

}  // namespace qualify::steps
