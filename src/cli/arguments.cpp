#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "src/cli/command.h"

namespace bndbm::cli {

std::vector<std::string> split_at_commas(const std::vector<std::string>& lists) {
  std::vector<std::string> names;
  for (const std::string& list : lists) {
    for (const std::string& name : CLI::detail::split(list, ',')) {
      names.push_back(CLI::detail::trim_copy(name));
    }
  }
  return names;
}

std::map<std::string, std::string> split_at_equals(const std::string& option,
                                                   const std::vector<std::string>& pairs) {
  std::map<std::string, std::string> values;
  for (const std::string& pair : pairs) {
    const size_t sign = pair.find('=');
    require_usage(sign != std::string::npos,
                  fmt::format("{}: expected a name, = and a value, got '{}'", option, pair));
    const std::string name = CLI::detail::trim_copy(pair.substr(0, sign));
    require_usage(values.emplace(name, CLI::detail::trim_copy(pair.substr(sign + 1))).second,
                  fmt::format("{}: '{}' is given twice", option, name));
  }
  return values;
}

Targets targets_named(const std::optional<std::string>& argument) {
  if (!argument) {
    return {};
  }
  return std::filesystem::exists(*argument) ? Targets{*argument}
                                            : Targets{{}, split_at_commas({*argument})};
}

AnyModel mirrored(AnyModel model, bool asked) {
  if (asked) {
    auto* conv = std::get_if<ConvDBM>(&model);
    require_usage(conv != nullptr, c10::str("--mirror does not apply to ", kind_of(model)));
    (*conv)->options.mirror(true);
  }
  return model;
}

std::vector<std::string> labels_named(const std::string& argument, const Dataset& data,
                                      const ReadOptions& options) {
  const auto file = argument == "-" ? std::nullopt : std::optional<std::filesystem::path>(argument);
  return announced(labels_for(data, file, options)).names;
}

Arguments::Arguments(CLI::App& app, const std::optional<std::string>& section)
    : app_(app), section_(section.value_or(app.option_defaults()->get_group())) {}

std::optional<std::string> Arguments::first_given() const {
  const auto given = app_.get_options([this](const CLI::Option* option) {
    return option->count() > 0 && option->get_group() == section_;
  });
  return given.empty() ? std::nullopt : std::optional(given[0]->get_name());
}

void Arguments::texts(const std::string& name, std::vector<std::string>& target,
                      const std::string& help, bool one_each) {
  app_.add_option(name, target, help)->allow_extra_args(!one_each)->group(section_);
}

void Arguments::required(const std::string& name, std::string& target, const std::string& help) {
  app_.add_option(name, target, help)->required()->type_name("");
}

void Arguments::text(const std::string& name, std::optional<std::string>& target,
                     const std::string& help) {
  app_.add_option_function<std::string>(
          name, [&target](const std::string& value) { target = value; }, help)
      ->group(section_);
}

void Arguments::flag(const std::string& name, bool& target, const std::string& help) {
  app_.add_flag(name, target, help);
}

template <typename T>
void Arguments::number(const std::string& name, T& target, double least, double most,
                       const std::string& help) {
  CLI::Option* option = app_.add_option(name, target, help)->group(section_);
  // Unlike CLI::Range, this refuses NaN.
  option->check([=](const std::string& text) {
    double value = 0;
    const bool valid = CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
    return valid ? "" : fmt::format("expected a number from {} to {}, got {}", least, most, text);
  });
  if constexpr (std::is_same_v<T, std::vector<int64_t>>) {
    option->delimiter(',')->allow_extra_args(false)->type_name("N,N");
    option->default_str(fmt::format("{}", fmt::join(target, ",")));
  } else if constexpr (std::is_arithmetic_v<T>) {
    option->capture_default_str();
  }
}

using Text = const std::string&;
template void Arguments::number(Text, int64_t&, double, double, Text);
template void Arguments::number(Text, double&, double, double, Text);
template void Arguments::number(Text, std::optional<int64_t>&, double, double, Text);
template void Arguments::number(Text, std::optional<double>&, double, double, Text);
template void Arguments::number(Text, std::vector<int64_t>&, double, double, Text);

bool Arguments::has(const std::string& name) const { return app_.count(name) > 0; }

void Arguments::sizes(const std::string& name, std::vector<int64_t>& target, bool& is_auto,
                      const std::string& help) {
  number(name, target, 0, 1e6, help);
  app_.get_option(name)->type_name("N,N|auto")->transform([&is_auto](const std::string& word) {
    const bool names_auto = CLI::detail::to_lower(word) == "auto";
    is_auto |= names_auto;
    return names_auto ? "1" : word;
  });
}

void Arguments::output(std::string& target, const std::vector<std::string>& extensions,
                       const std::string& help) {
  const std::string list = fmt::format("{}", fmt::join(extensions, " or "));
  app_.add_option("--out", target, fmt::format("{} ({})", help, list))
      ->required()
      ->type_name("FILE")
      ->check([=](const std::string& path) {
        const bool known =
            std::ranges::count(extensions,
                               CLI::detail::to_lower(std::filesystem::path(path).extension())) > 0;
        return known ? "" : fmt::format("the format follows the name, so end {} in {}", path, list);
      });
}

void Arguments::one_of(const std::string& name, const std::vector<std::string>& words,
                       const std::string& current, const std::string& help,
                       const std::function<void(const std::string&)>& set) {
  app_.add_option_function<std::string>(name, set, help)
      ->transform(CLI::IsMember(words, CLI::ignore_case))
      ->group(section_)
      ->default_str(current);
}

void Arguments::reading(ReadOptions& options) {
  number("--scale", options.scale(), 1e-30, 1e30,
         "Divide every value by this, such as 255 for pixels (default: as in training)");
  text("--label-column", options.label_column(), "The CSV column that holds labels, not values");
  text("--id-column", options.id_column(), "The CSV column that names the rows");
  either("header", options.header(), "Whether a table's first row names its columns");
}

void Arguments::labelling(ReadOptions& options) {
  either("label-header", options.label_header(), "Whether a file of labels has a header");
  choice("--label-case", options.merge_label_case(), Names<bool>{{"merge", true}, {"keep", false}},
         "Whether labels that differ only in letter case are one class");
}

void Arguments::either(const std::string& name, std::optional<bool>& target,
                       const std::string& help) {
  app_.add_flag_function(
      fmt::format("--{0},!--no-{0}", name), [&target](int64_t count) { target = count > 0; }, help);
}

void Arguments::binarize(std::optional<Binarize>& target) {
  choice("--binarize", target, kBinarizeNames,
         "Treat grey values otherwise than the model remembers");
}

}  // namespace bndbm::cli
