// A typed table or an alignment, with all that it takes to write it again.
#pragma once

#include "src/io/data/table.h"
#include "src/io/typed/codec.h"
#include "src/storage/file.h"

namespace bndbm {

class TypedFile {
 public:
  /// Gives a cell for each of the schema's columns.
  using NextRow = std::function<Cells()>;

  using Sink = std::function<void(std::string_view text)>;

  virtual ~TypedFile() = default;

  /// Writes each row `copies` times, with its gaps taken from the `next` row each time. Returns how
  /// many cells that filled.
  virtual int64_t write_filled(const Sink& out, int64_t copies,
                               const NextRow& next) const = 0;  // NOLINT(modernize-use-nodiscard)

  Dataset data;
  /// Of a table: the place of each of the schema's columns that it has and the model uses.
  std::map<size_t, size_t> places;
  Codec codec;  ///< It writes cells as this file does.
};

/// Whether text is FASTA, or an alignment in a format that `parse_alignment` names and refuses.
bool is_alignment(std::string_view text);

/// Both read by the schema of the options, and find one if there is none.
std::unique_ptr<TypedFile> parse_alignment(const Bytes& file, const ReadOptions& options);
std::unique_ptr<TypedFile> parse_typed_table(const Content& content, const ReadOptions& options);

/// The one of them that the options' schema asks for. Errors name the file.
std::unique_ptr<TypedFile> read_typed_file(const Source& source, const ReadOptions& options);

/// Whether a file of that name holds sequences.
bool is_fasta_name(const std::filesystem::path& path);

/// A line of CSV that a spreadsheet shows as it is.
std::string table_line(const Cells& cells, char separator = ',');

}  // namespace bndbm
