// Python's keyword arguments as the library's options.
#pragma once

#include "python/binding/binding.h"

namespace bndbm::python {

/// Each read takes its name out of the keywords. One that is absent or None changes nothing.
class Settings {
 public:
  explicit Settings(const py::dict& given) : rest_(given.attr("copy")()) {}

  template <typename Value>
  Settings& read(const char* name, Value& target) {
    if (const py::object value = rest_.attr("pop")(name, py::none()); !value.is_none()) {
      py::detail::make_caster<Value> caster;
      if (!caster.load(value, /*convert=*/true)) {
        throw py::type_error(c10::str(name, " cannot be ", std::string(py::repr(value))));
      }
      target = py::detail::cast_op<Value>(std::move(caster));
    }
    return *this;
  }

  template <typename Target, typename Enum>
  Settings& choose(const char* name, Target& target, const Names<Enum>& names) {
    std::optional<std::string> word;
    if (read(name, word); word) {
      target = chosen(name, *word, names);
    }
    return *this;
  }

  template <typename Enum>
  static Enum chosen(const char* name, const std::string& word, const Names<Enum>& names) {
    const auto words = c10::fmap(names, [](const auto& entry) { return entry.first; });
    TORCH_CHECK(names.contains(word), name, ": expected one of ", c10::Join(", ", words), ", got '",
                word, "'");
    return names.at(word);
  }

  /// Raises a TypeError for a name that nothing has read.
  void finish() const;

 private:
  py::dict rest_;
};

ReadOptions read_options(const py::dict& given);

/// The options `base`, with what is given in their place.
DBMOptions with_settings(DBMOptions base, const py::dict& given);
ConvOptions with_settings(ConvOptions base, const py::dict& given);
TrainOptions with_settings(TrainOptions base, const AnyModel& model, Settings& settings);
FinetuneOptions with_settings(FinetuneOptions base, Settings& settings);

}  // namespace bndbm::python
