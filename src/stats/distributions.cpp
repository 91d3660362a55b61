#include "qualify/stats/distributions.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <cmath>

namespace qualify::stats {
namespace {

// long double is a different type on different processors.
using InDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

constexpr double millionths = 1e6;
// Keeps a value that is a whole number of millionths, such as 1/32, away from the rounding edge.
constexpr double slack = 1e-4;

double rounded_up(double value) {
  return std::ceil(value * millionths - slack) / millionths;
}

double rounded_down(double value) {
  return std::floor(value * millionths + slack) / millionths;
}

}  // namespace

double rate_at_least(std::size_t passes, std::size_t trials, double confidence) {
  if (passes == 0) {
    return 0;
  }
  return rounded_down(boost::math::ibeta_inv(static_cast<double>(passes),
                                             static_cast<double>(trials - passes + 1),
                                             1 - confidence, InDouble()));
}

double rate_at_most(std::size_t passes, std::size_t trials, double confidence) {
  return rounded_up(1 - rate_at_least(trials - passes, trials, confidence));
}

double student_t_quantile(std::size_t degrees_of_freedom, double probability) {
  const boost::math::students_t_distribution<double, InDouble> distribution(
      static_cast<double>(degrees_of_freedom));
  return rounded_up(quantile(distribution, probability));
}

double fair_coin_tail(std::size_t heads, std::size_t tosses) {
  if (heads == 0) {
    return 1;
  }
  return rounded_up(boost::math::ibeta(static_cast<double>(heads),
                                       static_cast<double>(tosses - heads + 1), 0.5, InDouble()));
}

}  // namespace qualify::stats
