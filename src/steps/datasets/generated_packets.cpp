// Each packet gives three counts and a rule on two of them. The sets share no subject, so that what
// was tuned on one can be tried on the other.
#include <fmt/format.h>

#include <array>

#include "engine/chat.hpp"
#include "packets.hpp"

namespace qualify::steps {
namespace {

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

}  // namespace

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

}  // namespace qualify::steps
