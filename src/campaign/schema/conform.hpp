// Holds data to its Shape, and complains of what does not fit.
#pragma once

#include "qualify/base/basics.hpp"
#include "qualify/campaign/complaints.hpp"
#include "qualify/campaign/load.hpp"

namespace qualify::campaign {

class Conformer {
 public:
  // For a plan's copy of a campaign, in which private values are commitments and inputs digests.
  // It fills in the defaults, and keeps a value that does not fit as it is.
  Conformer(const StepKinds& kinds, Complaints& complaints)
      : kinds_(kinds), complaints_(complaints) {}

  // For a user's file. Paths are looked up from `folder`, and inputs are read into `inputs`.
  Conformer(const StepKinds& kinds, Complaints& complaints, fs::path folder, Paths paths,
            Inputs& inputs)
      : kinds_(kinds),
        complaints_(complaints),
        folder_(std::move(folder)),
        paths_(paths),
        inputs_(&inputs) {}

  // The result is whole only if there was no complaint.
  Json conform(const Shape& shape, const Json& data, const std::string& where);

 private:
  bool stored() const { return inputs_ == nullptr; }
  Json wrong_type(const Shape& shape, const Json& data, const std::string& where);
  Json conform_number(const Shape& shape, const Json& data, const std::string& where);
  Json conform_text(const Shape& shape, const Json& data, const std::string& where);
  Json conform_file(const Shape& shape, const std::string& name, const std::string& where);
  Json conform_list(const Shape& shape, const Json& data, const std::string& where);
  Json conform_map(const Shape& shape, const Json& data, const std::string& where);
  Json conform_table(const std::vector<Key>& keys, const Json& data, const std::string& where);
  Json conform_step(const Json& data, const std::string& where);
  Json conform_either(const Shape& shape, const Json& data, const std::string& where);
  Json conform_any(const Json& data, const std::string& where);

  const StepKinds& kinds_;
  Complaints& complaints_;
  fs::path folder_;
  Paths paths_ = Paths::may_be_absent;
  Inputs* inputs_ = nullptr;
};

// Conforms data that was checked once, by this build or another, and makes no complaint.
Json with_defaults(const Shape& shape, const Json& data, const StepKinds& kinds);

// Which shape of an `either` the data is meant as; null if none.
const Shape* shape_meant(const Shape& either, const Json& data);

// "a whole number from 1 to 100", "a list of texts".
std::string describe(const Shape& shape);

}  // namespace qualify::campaign
