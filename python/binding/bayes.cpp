#include "python/binding/binding.h"

namespace bndbm::python {
namespace {

// A variable's name, states, parents and table.
using PlainVariable = std::tuple<std::string, std::vector<std::string>, std::vector<std::string>,
                                 std::optional<at::Tensor>>;

BayesianNetwork new_network(const std::vector<PlainVariable>& plain, const std::string& name) {
  const auto variable_of = [](const PlainVariable& one) {
    const auto& [own_name, states, parents, table] = one;
    return Variable{own_name, states, parents, table.value_or(at::Tensor())};
  };
  return BayesianNetwork(c10::fmap(plain, variable_of), name);
}

std::vector<PlainVariable> plain_variables(const BayesianNetwork& network) {
  return c10::fmap(network.variables(), [](const Variable& one) {
    return PlainVariable(one.name, one.states, one.parents, one.table.clone());
  });
}

std::pair<at::Tensor, ReadReport> states_of(const BayesianNetwork& network, PlainSource source) {
  ReadReport report;
  const at::Tensor states = states_in(network, source_of(std::move(source)), &report);
  return {states, report};
}

}  // namespace

void bind_bayes(py::module_& module) {
  using Network = BayesianNetwork;
  using Names = std::vector<std::string>;
  py::class_<Network>(module, "Network")
      .def(py::init(&new_network))
      .def_static("read", read_bif, WithoutGil())
      .def("write", write_bif, WithoutGil())
      .def("name", &Network::name)
      .def("variables", plain_variables)
      .def("states_of", states_of, WithoutGil())
      .def("log_joint", &Network::log_joint, WithoutGil())
      .def("sample", &Network::sample, WithoutGil())
      .def(
          "fit",
          [](Network& network, const at::Tensor& states, double prior) {
            return network.fit(states, prior).converged;
          },
          WithoutGil())
      .def("d_separated", &Network::d_separated)
      .def(
          "posterior",
          [](const Network& network, const Names& targets, const Evidence& evidence) {
            return network.posterior(targets, evidence);
          },
          WithoutGil())
      .def(
          "likelihood_weighting",
          [](const Network& network, const Names& targets, const Evidence& evidence,
             int64_t samples, const Generator& generator) {
            auto found = network.likelihood_weighting(targets, evidence, samples, generator);
            return std::pair(found.probabilities, found.effective_samples);
          },
          WithoutGil());
}

}  // namespace bndbm::python
