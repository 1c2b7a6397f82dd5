#include "python/binding/binding.h"

namespace bndbm::python {
namespace {

// A message may quote a piece of a user's file, in any encoding.
void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const c10::Error& error) {
    const py::object errors = py::module_::import("bndbm._errors");
    py::set_error(errors.attr("Error"),
                  errors.attr("reworded")(py::bytes(error.what_without_backtrace())));
  }
}

}  // namespace
}  // namespace bndbm::python

PYBIND11_MODULE(_core, module) {
  using namespace bndbm::python;
  py::register_local_exception_translator(translate);
  bind_data(module);
  bind_models(module);
  bind_results(module);
  bind_training(module);
  bind_bayes(module);
}
