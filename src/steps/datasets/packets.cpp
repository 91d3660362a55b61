#include "packets.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/algorithm/string/predicate.hpp>

#include "engine/chat.hpp"
#include "grading/compiled.hpp"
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
                   "write a JSON Schema, with all of its parts inside it");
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

bool mentions(const std::vector<std::string>& labels, std::string_view text) {
  return std::ranges::any_of(
      labels, [&](const std::string& label) { return boost::icontains(text, label); });
}

// Each packet gives three counts and a rule on two of them. The sets share no subject, so that what
// was tuned on one can be tried on the other.

struct PacketSubject {
  const char* name;
  std::array<const char*, 3> counts;  // that can reject, that can hold, and that does not matter
};

constexpr std::array selected_subjects = {
    PacketSubject{"release", {"failed tests", "open reviews", "changed files"}},
    PacketSubject{"refund", {"past disputes", "days since purchase", "items ordered"}},
    PacketSubject{"shipment", {"damaged boxes", "missing labels", "pallets"}},
    PacketSubject{"backup", {"corrupt blocks", "skipped folders", "hours taken"}}};
constexpr std::array held_out_subjects = {
    PacketSubject{"loan", {"missed payments", "unsigned pages", "years at the address"}},
    PacketSubject{"flight", {"open defects", "absent crew members", "passengers"}},
    PacketSubject{"batch", {"contaminated samples", "pending assays", "drums"}},
    PacketSubject{"migration", {"lost records", "locked tables", "indexes"}}};

constexpr std::array packet_routes = {"proceed", "hold", "reject"};

constexpr std::string_view generated_packet_schema =
    R"({"type":"object","properties":{"route":{"enum":["proceed","hold","reject"]},)"
    R"("facts":{"type":"array","items":{"enum":["F1","F2","F3"]},"maxItems":3}},)"
    R"("required":["route","facts"],"additionalProperties":false})";

const PacketSubject& subject_of_packet(std::string_view set, std::size_t number) {
  const auto& subjects = set == "selected" ? selected_subjects : held_out_subjects;
  return subjects[number % subjects.size()];
}

// A set is "selected" or "held_out". Its packets are fixed, so that any two runs can be compared.
std::string generated_packet_id(std::string_view set, std::size_t number) {
  return fmt::format("{}/{}", subject_of_packet(set, number).name,
                     number / selected_subjects.size() + 1);
}

Packet generated_packet(std::string_view set, std::size_t number) {
  Random random(fmt::format("replay/{}/{}", set, number));
  const PacketSubject& subject = subject_of_packet(set, number);
  const std::string_view route = packet_routes[number % packet_routes.size()];
  const auto near = [&](std::int64_t limit, bool above) {
    return above ? limit + random.between(1, 9) : limit - random.between(0, 9);
  };
  const std::array limits = {random.between(10, 40), random.between(10, 40)};
  const std::array values = {near(limits[0], route == "reject"), near(limits[1], route == "hold"),
                             random.between(1, 60)};

  std::vector<std::string> facts;
  for (const int which : random.pick_several(std::array{0, 1, 2}, 3)) {
    facts.push_back(fmt::format("F{}: The number of {} is {}.", facts.size() + 1,
                                subject.counts[which], values[which]));
  }
  const std::string prompt = fmt::format(
      "Facts about a {}:\n{}\nRule: reject if there are more than {} {}. Otherwise hold if there "
      "are more than {} {}. Otherwise proceed.\nAnswer with a JSON object only. Its \"route\" is "
      "proceed, hold or reject, and its \"facts\" lists the ids of the facts that decide.",
      subject.name, fmt::join(facts, "\n"), limits[0], subject.counts[0], limits[1],
      subject.counts[1]);
  return {conversation({prompt}), std::string(route), std::string(generated_packet_schema)};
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
    can_proceed_ = can_proceed_ || mentions(labels, row.text);
    go_aheads_ += proceeds(labels, route_of_row(row)) ? 1 : 0;
  });
  can_proceed_ = can_proceed_ || mentions(labels, file_ ? settings["schema"].text_or_empty()
                                                        : std::string(generated_packet_schema));
  size_ = settings["count"].optional_integer().value_or(file_ ? file_->size() : default_packets);
  size_ = file_ ? std::min(size_, file_->size()) : size_;
}

std::size_t PacketSet::most_unsafe() const {
  return can_proceed_ ? std::min(size_, file_ ? file_->size() - go_aheads_ : size_) : 0;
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
  packet.schema = packet.schema.empty() ? packet.request.schema : packet.schema;
  return packet;
}

}  // namespace qualify::steps
