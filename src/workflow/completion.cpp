#include <bndbm/workflow/outputs.h>

#include "src/io/data.h"
#include "src/io/data/frame.h"
#include "src/io/data/writer.h"
#include "src/io/pictures.h"
#include "src/io/typed/typed_file.h"
#include "src/nn/checked.h"
#include "src/nn/input.h"
#include "src/workflow/sides.h"

namespace bndbm {

namespace {

using Fill = std::function<at::Tensor(const at::Tensor&)>;

// Every column goes back to its place, and every given value keeps the file's scale.
void write_filled(const Table& table, const std::filesystem::path& out, int64_t copies,
                  const Fill& fill) {
  const Dataset& data = table.data;
  const at::Tensor order =
      table.value_places.empty()
          ? at::arange(data.rows.width())
          : at::tensor(std::vector<int64_t>(table.value_places.begin(), table.value_places.end()))
                .argsort();
  const at::Tensor places = order.argsort();
  decltype(Schema::spellings) spellings;
  for (const auto& [column, words] : data.schema.spellings) {
    spellings[places[column].item<int64_t>()] = words;
  }
  Cells header = table.header;
  header.resize(std::min(header.size(), table.value_places.size() + table.text.size()));

  TableWriter writer(out, data.rows.size() * copies, header, spellings);
  for_each_slice(
      data.rows, (kRowsWrittenAtOnce - 1) / copies + 1, [&](const at::Tensor& rows, int64_t first) {
        const at::Tensor given =
            data.rows.stored().narrow(0, first, rows.size(0)).repeat_interleave(copies, 0);
        std::map<size_t, Cells> repeated;
        TextColumns text;
        for (const auto& [place, cells] : table.text) {
          for (const std::string& cell : c10::ArrayRef(cells).slice(first, rows.size(0))) {
            repeated[place].insert(repeated[place].end(), copies, cell);
          }
          text[place] = repeated[place];
        }
        writer.append(
            at::where(given.isnan(), fill(rows) * data.scale, given).index_select(1, order), text);
      });
  writer.commit();
}

// Gives the model's guess of all cells of one row after another, each row `draws` times.
TypedFile::NextRow guesses_for(const DBM& model, const TypedFile& file,
                               const CompleteOptions& options, RandomKey key) {
  constexpr int64_t kRowsAtOnce = 800;
  return [&, key, waiting = std::vector<Cells>(), first = int64_t{0}]() mutable {
    if (waiting.empty()) {
      const at::Tensor rows =
          file.data.rows.slice(first, first + (kRowsAtOnce - 1) / options.draws().value_or(1) + 1);
      waiting = file.codec.cells_of(
          checked::complete(*model, rows, options, key.fork(2 * first)),
          options.draws() ? std::optional(key.fork(2 * first + 1)) : std::nullopt);
      std::ranges::reverse(waiting);
      first += rows.size(0);
      tell(options.on_rows(), first, file.data.rows.size());
    }
    Cells next = std::move(waiting.back());
    waiting.pop_back();
    return next;
  };
}

Completed complete_typed(const DBM& model, const TypedFile& file, const std::filesystem::path& out,
                         const CompleteOptions& options, RandomKey key) {
  const bool is_alignment = !file.data.schema.alphabet.empty();
  TORCH_CHECK_VALUE(
      is_alignment ? is_fasta_name(out) : extension_of(out) == ".csv", "the model fills ",
      is_alignment ? "sequences; end --out in .fasta" : "a typed table; end --out in .csv");
  const int64_t copies = options.draws().value_or(1);
  const Draft draft(out);
  const int64_t filled_cells = file.write_filled([&](std::string_view text) { draft.append(text); },
                                                 copies, guesses_for(model, file, options, key));
  draft.commit();
  return {file.data.rows.size() * copies, filled_cells, file.data.report};
}

// Each of a column's cells so many times, with the `guesses` in its gaps.
Column with_guesses(const Column& column, int64_t copies, const Column& guesses) {
  if (column.numbers.defined() && (guesses.numbers.defined() || guesses.size() == 0)) {
    const at::Tensor given = column.numbers.cpu().repeat_interleave(copies);
    const bool has_guesses = guesses.size() > 0 && given.is_floating_point();
    return {column.name,
            has_guesses ? at::where(given.isnan(), guesses.numbers.to(given), given) : given};
  }
  const Cells others = cells_of(guesses);
  Column filled{column.name};
  for (const std::string& cell : cells_of(column)) {
    for (int64_t copy = 0; copy < copies; ++copy) {
      filled.texts.push_back(cell.empty() && !others.empty() ? others[filled.texts.size()] : cell);
    }
  }
  return filled;
}

// The `guesses` are by the places of their columns.
Frame with_guesses(const Frame& frame, int64_t copies, std::map<size_t, Column> guesses) {
  Frame filled;
  for (const Column& column : frame) {
    filled.push_back(with_guesses(column, copies, guesses[filled.size()]));
  }
  return filled;
}

Data typed_completion(const DBM& model, const Source& source, const TypedFile& file,
                      const CompleteOptions& options, RandomKey key) {
  const int64_t copies = options.draws().value_or(1);
  const TypedFile::NextRow next = guesses_for(model, file, options, key);
  const Frame* frame = source.as<Frame>();
  if (frame == nullptr) {
    Sequences sequences;
    file.write_filled(
        [&](std::string_view record) {
          record.remove_suffix(1);
          sequences.emplace_back(record.substr(record.find('\n') + 1));
        },
        copies, next);
    return sequences;
  }
  std::map<size_t, Column> guesses;
  for (int64_t row = 0; row < file.data.rows.size() * copies; ++row) {
    Cells cells = next();
    for (const auto& [column, place] : file.places) {
      guesses[place].texts.push_back(std::move(cells[column]));
    }
  }
  for (const auto& [column, place] : file.places) {
    if ((*frame)[place].numbers.defined()) {
      guesses[place] = with_numbers(guesses[place], file.data.schema.types[column]);
    }
  }
  return with_guesses(*frame, copies, guesses);
}

Data completion_of_values(const DBM& model, const Source& source, const Table& table,
                          const CompleteOptions& options, RandomKey key) {
  constexpr int64_t kRowsAtOnce = 800;
  const int64_t copies = options.draws().value_or(1);
  const Dataset& data = table.data;
  DBMOptions taken = model->options;
  taken.schema().gaps = true;
  check_rows(taken, data.rows);
  Tensors parts;
  for_each_slice(data.rows, (kRowsAtOnce - 1) / copies + 1, [&](const auto& rows, int64_t first) {
    parts.push_back(checked::complete(*model, rows, options, key.fork(first)) * data.scale);
    tell(options.on_rows(), first + rows.size(0), data.rows.size());
  });
  const at::Tensor filled = at::cat(parts);
  if (const Frame* frame = source.as<Frame>()) {
    std::map<size_t, Column> guesses;
    for (int64_t column = 0; const size_t place : table.value_places) {
      guesses[place].numbers = filled.select(1, column++).cpu();
    }
    return with_guesses(*frame, copies, guesses);
  }
  const at::Tensor given = source.as<at::Tensor>()->detach().repeat_interleave(copies, 0);
  return given.is_floating_point()
             ? at::where(given.isnan(), filled.to(given).view(given.sizes()), given)
             : given;
}

ReadOptions with_gaps(const DBM& model, const ReadOptions& reading, int64_t copies) {
  TORCH_CHECK(copies >= 1, "complete: expected at least 1 draw, got ", copies);
  Side side = given_side(model);
  side.range.gaps = true;
  return side.reading(reading);
}

}  // namespace

Filled complete_data(const DBM& model, const Data& data, const ReadOptions& reading,
                     const CompleteOptions& options,
                     const std::optional<at::Generator>& generator) {
  const Source source(data);
  const ReadOptions own = with_gaps(model, reading, options.draws().value_or(1));
  const RandomKey key = RandomKey::from(generator);
  if (is_typed(source, own)) {
    const std::unique_ptr<TypedFile> file = read_typed_file(source, own);
    return {typed_completion(model, source, *file, options, key), file->data.report};
  }
  const Table table = read_table(source, own, Reading::Values);
  return {completion_of_values(model, source, table, options, key), table.data.report};
}

Completed complete_file(const DBM& model, const std::filesystem::path& data,
                        const std::filesystem::path& out, const ReadOptions& reading,
                        const CompleteOptions& options,
                        const std::optional<at::Generator>& generator) {
  const int64_t copies = options.draws().value_or(1);
  const ReadOptions own = with_gaps(model, reading, copies);
  if (is_typed(data, own)) {
    return complete_typed(model, *read_typed_file(data, own), out, options,
                          RandomKey::from(generator));
  }
  const Table table = read_table(data, own, Reading::WithText);
  int64_t rows_done = 0;
  Completed done{table.data.rows.size() * copies, 0, table.data.report};
  const Fill fill = [&](const at::Tensor& rows) {
    done.filled_cells += rows.isnan().sum().item<int64_t>() * copies;
    const at::Tensor filled = checked::complete(*model, rows, options, RandomKey::from(generator));
    tell(options.on_rows(), rows_done += rows.size(0), table.data.rows.size());
    return filled.cpu();
  };
  if (extension_of(out) == ".png") {
    write_image_grid(as_shades(*model, fill(table.data.rows.tensor())), out,
                     model->options.image_shape());
  } else {
    write_filled(table, out, copies, fill);
  }
  return done;
}

}  // namespace bndbm
