// FASTA, A2M and A3M.
#include <fmt/format.h>

#include "src/io/data/weights.h"
#include "src/io/typed/typed_file.h"

namespace bndbm {
namespace {

struct Sequence {
  std::string name;
  std::string letters;
  int64_t line;
};

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_insertion(char c) { return is_lower(c) || c == '.'; }
bool is_sequence_letter(char c) { return is_insertion(c) || is_upper(c) || c == '-' || c == '*'; }
bool is_blank(char c) { return c == ' ' || c == '\t'; }

std::string_view next_line(std::string_view& text) {
  const std::string_view line = text.substr(
      0, std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin());
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  return line.substr(std::ranges::find_if_not(line, is_blank) - line.begin());
}

bool is_other_format(std::string_view text) {
  return text.starts_with("# STOCKHOLM") || text.starts_with("CLUSTAL ");
}

std::vector<Sequence> sequences_in(std::string_view text, ReadReport& report) {
  TORCH_CHECK(!is_other_format(text),
              "it is a Stockholm or Clustal alignment; save it as aligned FASTA or A2M");
  std::vector<Sequence> sequences;
  for (int64_t number = 1; !text.empty(); ++number) {
    const std::string_view line = next_line(text);
    if (line.starts_with('>')) {
      sequences.push_back({std::string(line.substr(1)), "", number});
    } else if (line.empty()) {
      ++report.blank_lines;
    } else if (sequences.empty() || line[0] == ';' || line[0] == '#') {
      ++report.title_lines;
    } else {
      for (const char c : line) {
        TORCH_CHECK(is_sequence_letter(c) || is_blank(c), "line ", number, ", '",
                    line.substr(0, 40), "', is no sequence; expected letters, - and . alone");
        sequences.back().letters.append(is_blank(c) ? 0 : 1, c);
      }
    }
  }
  return sequences;
}

size_t count_matches(const Sequence& sequence) {
  return sequence.letters.size() - std::ranges::count_if(sequence.letters, is_insertion);
}

// In A2M, what is left without insertions. In plain FASTA, whose letters may be in lower case, all.
size_t count_places(const std::vector<Sequence>& sequences) {
  const Sequence& first = sequences.front();
  const auto agree = [&](const auto& count) {
    return std::ranges::all_of(sequences,
                               [&](const Sequence& one) { return count(one) == count(first); });
  };
  const bool is_plain =
      std::ranges::none_of(first.letters, is_upper) ||
      (!agree(count_matches) && agree([](const Sequence& one) { return one.letters.size(); }));
  TORCH_CHECK(!first.letters.empty(), "line ", first.line, " names a sequence that has no letters");
  return is_plain ? first.letters.size() : count_matches(first);
}

std::string alphabet_of(const std::vector<Sequence>& sequences) {
  std::array<int64_t, 26> counts{};
  for (const Sequence& sequence : sequences) {
    for (const char c : sequence.letters) {
      if (is_lower(c) || is_upper(c)) {
        ++counts.at(c - (is_lower(c) ? 'a' : 'A'));
      }
    }
  }
  const auto count = [&](std::string_view letters) {
    int64_t total = 0;
    for (const char letter : letters) {
      total += counts.at(letter - 'A');
    }
    return total;
  };
  // Ambiguous bases share their letters with amino acids, but these six are never bases.
  const int64_t all = count("ABCDEFGHIJKLMNOPQRSTUVWYZ");
  const bool are_bases = 10 * count("ACGTUN") >= 9 * all && 1000 * count("EFILPQ") <= all;
  return !are_bases ? "-ACDEFGHIKLMNPQRSTVWY" : count("U") >= count("T") ? "-ACGU" : "-ACGT";
}

Schema schema_of(const std::vector<Sequence>& sequences) {
  Schema schema{.alphabet = alphabet_of(sequences)};
  ColumnType place{ColumnKind::Category};
  for (const char letter : schema.alphabet) {
    place.states.emplace_back(1, letter);
  }
  schema.types.assign(count_places(sequences), place);
  return schema;
}

class Alignment final : public TypedFile {
 public:
  Alignment(const Bytes& file, const ReadOptions& options)
      : sequences_(sequences_in(without_byte_order_mark(file.view), data.report)) {
    data.schema = options.schema() ? *options.schema() : schema_of(sequences_);
    codec = Codec(data.schema.types);
    data.index_name = "id";
    StateTable states(std::ssize(sequences_), data.schema);
    int64_t unknown = 0;
    int64_t inserted = 0;
    for (const Sequence& sequence : sequences_) {
      for_each_place(sequence, [&](size_t place, size_t /*index*/, std::optional<int64_t> state) {
        state ? states.set(std::ssize(data.row_names), place, *state) : void(++unknown);
      });
      inserted += std::ssize(sequence.letters) - std::ssize(data.schema.types);
      data.row_names.push_back(sequence.name.substr(0, sequence.name.find_first_of(" \t")));
    }
    data.rows = states.rows();
    if (inserted > 0) {
      data.report.warnings.push_back(fmt::format(
          "its {} dots and letters in lower case are insertions, and are left out", inserted));
    }
    if (unknown > 0) {
      data.report.warnings.push_back(fmt::format(
          "{} of its letters are none of {}, and count as unknown", unknown, data.schema.alphabet));
    }
  }

  int64_t write_filled(const Sink& out, int64_t copies, const NextRow& next) const override {
    int64_t count = 0;
    for (const Sequence& sequence : sequences_) {
      for (int64_t copy = 0; copy < copies; ++copy) {
        const Cells guesses = next();
        std::string letters = sequence.letters;
        for_each_place(sequence, [&](size_t place, size_t index, std::optional<int64_t> state) {
          if (!state) {
            letters[index] =
                (is_lower(letters[index]) ? lower_case(guesses[place]) : guesses[place])[0];
            ++count;
          }
        });
        out(fmt::format(">{}\n{}\n", sequence.name, letters));
      }
    }
    return count;
  }

 private:
  [[nodiscard]] std::optional<int64_t> state_of(char letter) const {
    const std::string& alphabet = data.schema.alphabet;
    letter = letter == '.'      ? '-'
             : is_lower(letter) ? static_cast<char>(letter - 'a' + 'A')
                                : letter;
    const bool is_last_base = alphabet.size() == 5 && (letter == 'T' || letter == 'U');
    const size_t state = is_last_base ? 4 : alphabet.find(letter);
    return state != std::string::npos ? std::optional<int64_t>(state) : std::nullopt;
  }

  // Calls `visit(place, its index among the letters, its state)`.
  template <typename Visit>
  void for_each_place(const Sequence& sequence, const Visit& visit) const {
    const size_t places = data.schema.types.size();
    const bool is_plain = sequence.letters.size() == places;
    TORCH_CHECK(is_plain || count_matches(sequence) == places, "the sequence at line ",
                sequence.line, ", '", sequence.name.substr(0, 40), "', has ",
                std::ranges::any_of(sequence.letters, is_upper) ? count_matches(sequence)
                                                                : sequence.letters.size(),
                " places where ", places, " are expected; align the sequences first");
    for (size_t index = 0, place = 0; place < places; ++index) {
      if (is_plain || !is_insertion(sequence.letters[index])) {
        visit(place++, index, state_of(sequence.letters[index]));
      }
    }
  }

  std::vector<Sequence> sequences_;
};

}  // namespace

bool is_alignment(std::string_view text) {
  constexpr int kMostTitles = 20;
  text = without_byte_order_mark(text);
  if (is_other_format(text)) {
    return true;
  }
  // A table's line may start with ">" too, but the next one then holds more than letters.
  bool is_named = false;
  for (int lines = 0; lines < kMostTitles && !text.empty(); ++lines) {
    const std::string_view line = next_line(text);
    if (is_named && !line.empty() && line[0] != '>' && line[0] != ';') {
      return std::ranges::all_of(line, [](char c) { return is_sequence_letter(c) || c == ' '; });
    }
    is_named |= line.starts_with('>');
  }
  return false;
}

bool is_fasta_name(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".fasta" || extension == ".fa" || extension == ".a2m";
}

std::unique_ptr<TypedFile> parse_alignment(const Bytes& file, const ReadOptions& options) {
  TORCH_CHECK(options.types().empty() && options.ignore().empty() && !options.label_column() &&
                  !options.id_column(),
              "an alignment has no named columns; leave out the options that name any");
  TORCH_CHECK(!weight_column(options), "--weights: there is no file ", *weight_column(options),
              ", and an alignment has no named columns");
  return std::make_unique<Alignment>(file, options);
}

}  // namespace bndbm
