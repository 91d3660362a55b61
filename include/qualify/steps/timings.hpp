// The speed figures of eligible replies.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "qualify/campaign/step_kind.hpp"
#include "qualify/protocol/reply.hpp"
#include "qualify/steps/outcome.hpp"

namespace qualify::steps {

// By name, such as "ttft_ms". A figure that the reply cannot give is left out.
using Figures = std::map<std::string, double>;

// `lag_us` is added to each latency, to count it from the scheduled send.
Figures figures_of(const protocol::ChatReply& reply, std::int64_t lag_us = 0);

// Every name that figures_of can give.
const std::vector<std::string>& figure_names();

class Timings {
 public:
  void add(std::uint64_t case_number, const Figures& figures);
  std::vector<double> values(const std::string& name) const;

  // Writes PREFIX + NAME + ".mean", ".p50", ".p90" and ".p99", for each of the names.
  void report(const std::string& prefix, const std::vector<std::string>& names,
              Outcome& outcome) const;

 private:
  std::map<std::string, std::shared_ptr<Samples>> samples_;  // shared with what report() wrote
};

// The metrics that Timings::report writes.
std::vector<campaign::MetricKind> timing_metrics(const std::string& prefix,
                                                 const std::vector<std::string>& names);

// What the tokens that `usage` counts were seen to amount to. The gate holds speeds to that.
class TokenSizes {
 public:
  static constexpr const char* bytes_per_token = "bytes_per_token";
  static constexpr const char* chunks_per_token = "chunks_per_token";

  // Replies that are given one number add up to one sample.
  void add(std::uint64_t case_number, const protocol::ChatReply& reply);
  void report(const std::string& prefix, Outcome& outcome) const;
  static std::vector<campaign::MetricKind> metrics(const std::string& prefix);

 private:
  Samples bytes_;
  Samples chunks_;
};

}  // namespace qualify::steps
