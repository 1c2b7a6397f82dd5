// What the parts of the extension share. They call the library's public functions and nothing else.
// python/bndbm/_core.pyi lists what they define.
#pragma once

#include <bndbm/bndbm.h>
#include <pybind11/functional.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>
#include <torch/csrc/utils/pybind.h>

namespace bndbm::python {

using Generator = std::optional<at::Generator>;
using WithoutGil = py::call_guard<py::gil_scoped_release>;

/// pybind11 would unpack a bare variant.
struct Model {
  AnyModel any;

  template <typename Kind>
  [[nodiscard]] const Kind& as() const {
    TORCH_CHECK(std::holds_alternative<Kind>(any), "expected ", kind_of(Kind(nullptr)),
                ", but this is ", kind_of(any));
    return std::get<Kind>(any);
  }

  [[nodiscard]] torch::nn::Module& module() const {
    return std::visit([](const auto& one) -> torch::nn::Module& { return *one.ptr(); }, any);
  }
};

/// `Data` as Python holds it. A column is its name and its cells.
using PlainColumn = std::pair<std::string, std::variant<at::Tensor, std::vector<std::string>>>;
using PlainData = std::variant<at::Tensor, std::vector<PlainColumn>, Sequences>;
using PlainSource = std::variant<std::filesystem::path, PlainData>;

Data data_of(PlainData plain);
Source source_of(PlainSource plain);
PlainData plain_data(Data data);

/// Runs `work` while other Python threads go on.
template <typename Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release released;
  return work();
}

void bind_bayes(py::module_& module);
void bind_data(py::module_& module);
void bind_models(py::module_& module);
void bind_results(py::module_& module);
void bind_training(py::module_& module);

}  // namespace bndbm::python
