#include "src/engine/units.h"

#include <map>

namespace bndbm::engine {
namespace {

std::map<std::string, UnitsPointer>& unit_kinds() {
  static std::map<std::string, UnitsPointer> kinds{{kBernoulli, bernoulli()},
                                                   {kGaussian, gaussian()}};
  return kinds;
}

}  // namespace

bool register_units(const std::string& name, UnitsPointer units) {
  return unit_kinds().emplace(name, std::move(units)).second;
}

const UnitsPointer& units_named(const std::string& name) {
  TORCH_CHECK(unit_kinds().contains(name), "this bndbm has no units of the kind '",
              name.substr(0, 40), "'; correct the name, or upgrade bndbm");
  return unit_kinds().at(name);
}

}  // namespace bndbm::engine
