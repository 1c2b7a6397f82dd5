#include <png.h>

#include "src/io/data/records.h"
#include "tests/support/process.h"

namespace bndbm::testing {
namespace {

using namespace std::string_literals;

const Tensor kTable = torch::tensor({{0.0F, 1.0F, 0.5F}, {1.0F, 0.25F, 0.0F}});
const std::string kIdx = "\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02\0\xff\x33\x66"s;

Dataset read_bytes(const std::string& bytes, const ReadOptions& options = {}) {
  return read_data(Folder().write("data", bytes), options);
}

std::string complaint_about(const std::string& bytes, const ReadOptions& options = {}) {
  return error_of([&] { read_bytes(bytes, options); });
}

TEST(Csv, AsPeopleSaveItGivesTheCleanResult) {
  for (const std::string text : {
           "0,1,0.5\n1,0.25,0\n",
           "0,1,0.5\r\n1,0.25,0",
           "0,1,0.5\r1,0.25,0\r",
           "0,1,0.5,\n1,0.25,0,\n",
           "\uFEFF0,1,.5\n\n,,\n1, 2.5e-1 ,+0\n\n",
           "a;b;c\n0;1;0,5\n1;0,25;0\n",
           "sep=;\na;b;c\n0;1;0,5\n1;0,25;0\n;;\n",
           "a\tb\tc\n0\t1\t0.5\n1\t0.25\t0\n",
           "0  1 0.5 \n 1 0.25 0\n",
           "# a,b,c\n0,1,0.5\n1,0.25,0\n",
           "Survey, spring\n\na,b,c\n0,1,0.5\n1,0.25,0\n",
           "Survey,,\n2026,,\na,b,c\n0,1,0.5\n1,0.25,0\n",
           "\"a, first\",\"b\"\"\",\"c\nlast\"\n\"0\",\"1\",\"0,5\"\n1,0.25,0\n",
           "a,b,c\nFALSE,true,0.5\nTrue,0.25,false\n",
           "0,1,2\n0,1,0.5\n1,0.25,0\n",
           ",0,1,2\n0,0,1,0.5\n1,1,0.25,0\n",
           "\"\",\"a\",\"b\",\"c\"\n\"x\",0,1,0.5\n\"y\",1,0.25,0\n",
           "\"a\" \"b\" \"c\"\n\"1\" 0 1 0.5\n\"2\" 1 0.25 0\n",
           "ID,a,b,c\n7,0,1,0.5\n8,1,0.25,0\n",
       }) {
    EXPECT_EQ(complaint_about(text), "no error") << text;
    EXPECT_TRUE(is_close(read_bytes(text).rows.tensor(), kTable, 0)) << text;
  }
}

TEST(Csv, TakesALabelColumnAndAScale) {
  const Dataset data = read_bytes("a,Kind,b,c\n0,cat,4,2\n4,\"dog, big\",1,0\n",
                                  ReadOptions().label_column("kind").scale(4));
  EXPECT_TRUE(data.rows.tensor().equal(kTable));
  EXPECT_THAT(data.columns, ::testing::ElementsAre("a", "b", "c"));
  EXPECT_THAT(data.labels, ::testing::ElementsAre("cat", "dog, big"));
}

TEST(Csv, NamesThePlaceOfWhatItCannotRead) {
  EXPECT_THAT(complaint_about("0,1,x\n1,0,1\n"), HasSubstr("line 1, column 3 holds 'x'"));
  EXPECT_THAT(complaint_about("x,0,1,1\n1,0,1,1\n"), HasSubstr("line 1, column 1 holds 'x'"));
  EXPECT_THAT(complaint_about("a,b\n0,1\n\n1,maybe\n"),
              HasSubstr("line 4, column 2 holds 'maybe'"));
  EXPECT_THAT(complaint_about("0,1,1\n1,0,1\n1,0"), HasSubstr("line 3 has 2 cells"));
  EXPECT_THAT(complaint_about("a,b,c,d,e\n1,0,1\n1,0,1\n"), HasSubstr("header has 5"));
  EXPECT_THAT(complaint_about("a,b\n#DIV/0!,1\n1,0\n"),
              HasSubstr("line 2, column 1 holds '#DIV/0!'"));
  EXPECT_THAT(complaint_about("x,0\n1,0\n"), HasSubstr("line 1, column 1 holds 'x'"));
  EXPECT_THAT(complaint_about("a,b\n"), HasSubstr("no rows"));
  EXPECT_THAT(complaint_about("0,\"1\n"), HasSubstr("never closed"));
  EXPECT_THAT(complaint_about("\xFF\xFE"
                              "0\0,\0"s),
              HasSubstr("UTF-16"));
  EXPECT_THAT(complaint_about("a,b\n0,1\n", ReadOptions().label_column("y")),
              HasSubstr("no column 'y'"));
  EXPECT_TRUE(read_bytes("0,,1\n1,NA,0\n").rows.tensor().select(1, 1).isnan().all().item<bool>());
}

TEST(Csv, WritesTextThatASpreadsheetDoesNotRun) {
  EXPECT_EQ(text_cell("=SUM(A1)"), "'=SUM(A1)");
  EXPECT_EQ(text_cell("a,\"b\""), "\"a,\"\"b\"\"\"");
  EXPECT_EQ(text_cell("-1"), "-1");
}

TEST(Csv, KeepsItsIndexAndGuardedNames) {
  const Dataset data = read_bytes("Id,'=a,b\nr1,0,1\nr2,1,1\n");
  EXPECT_THAT(data.columns, ::testing::ElementsAre("=a", "b"));
  EXPECT_EQ(data.index_name, "Id");
  EXPECT_THAT(data.row_names, ::testing::ElementsAre("r1", "r2"));
  EXPECT_THAT(complaint_about("gr\xF6\xDF,b\n0,1\n"), HasSubstr("not UTF-8"));
}

TEST(Csv, TellsAnEmptyColumnFromAStraySeparator) {
  EXPECT_EQ(read_bytes("a,b,c\n1,0,\n1,1,\n").rows.width(), 3);
  EXPECT_EQ(read_bytes("a,b,\n1,0,\n1,1,\n").rows.width(), 2);
  EXPECT_EQ(read_bytes("1,0,\n1,1,\n", ReadOptions().width(3)).rows.width(), 3);
  EXPECT_EQ(read_bytes(",0,1\n1,1,0\n", ReadOptions().width(3)).rows.size(), 2);
}

TEST(Csv, RefusesANumberThatMayGroupThousands) {
  EXPECT_THAT(complaint_about("a,b\n7,\"1,234\"\n"),
              HasSubstr("line 2, column 2 holds '1,234', which may"));
  EXPECT_THAT(complaint_about("a;b\n1.234;0,5\n"),
              HasSubstr("line 2, column 1 holds '1.234', which may"));
  for (const char* text : {"a;b\n1,234;0\n", "a,b\n1.234,0\n", "a\tb\n1,234\t0,5\n"}) {
    EXPECT_FLOAT_EQ(read_bytes(text).rows.tensor()[0][0].item<float>(), 1.234F) << text;
  }
}

TEST(Data, StaysCompact) {
  EXPECT_EQ(read_bytes("0,255\n1,TRUE\n").rows.stored().nbytes(), 4);
  EXPECT_EQ(read_bytes(kIdx).rows.stored().nbytes(), 4);
  EXPECT_TRUE(is_close(read_bytes("0,255\n256,-1\n").rows.tensor(),
                       torch::tensor({{0, 255}, {256, -1}}), 0));
}

TEST(Data, PastALimitIsRefused) {
  EXPECT_THAT(complaint_about(gzipped("\0\0\x08\x02\0\x10\0\0\0\x10\0\0"s)), HasSubstr("16 GiB"));
  EXPECT_THAT(complaint_about(gzipped(kIdx + std::string(1 << 22, 'x'))), HasSubstr("is longer"));
  EXPECT_THAT(complaint_about(gzipped(std::string(65 << 20, '1'))), HasSubstr("limit of 64 MiB"));
  EXPECT_THAT(complaint_about("1" + std::string(1'000'000, ',')),
              HasSubstr("limit of 1000000 cells"));
}

TEST(Data, ACheckThatAllowsGapsHidesNoFaultFromTheNext) {
  for (const int64_t row : {0, 799, 800, 2000}) {
    const Tensor values = torch::full({2001, 3}, 2.0F);
    values[row][2] = NAN;
    const Rows rows = Rows(values, /*scale=*/4).checked(ValueRange().with_gaps());
    EXPECT_EQ(values.nansum().item<double>(), 2 * (values.numel() - 1));
    EXPECT_THAT(error_of([&] { (void)rows.checked(ValueRange()); }),
                HasSubstr(c10::str("row ", row + 1, ", column 3 is missing")));
    values[row][1] = 5;
    EXPECT_THAT(error_of([&] { (void)Rows(values, 4).checked(ValueRange().with_gaps()); }),
                HasSubstr(c10::str("row ", row + 1, ", column 2 is 5")));
  }
}

TEST(Data, BytesAreHeldToBothEndsOfTheRange) {
  const Tensor bytes = torch::tensor({{0, 16}, {17, 8}}, torch::kByte);
  EXPECT_EQ(error_of([&] { (void)Rows(bytes, 17).checked(ValueRange()); }), "no error");
  EXPECT_THAT(error_of([&] { (void)Rows(bytes, 16).checked(ValueRange()); }),
              HasSubstr("row 2, column 1 is 17"));
  EXPECT_THAT(error_of([&] { (void)Rows(bytes, 17).checked({.least = 0.25}); }),
              HasSubstr("row 1, column 1 is 0"));
}

TEST(Labels, LoseTheirHeaderAndIndex) {
  for (const std::string text :
       {"a\nb c\na\n", "Title\nkind\na\nb c\na\n", ",0\n0,a\n1,b c\n2,a\n"}) {
    EXPECT_THAT(read_labels(Folder().write("labels", text), 3),
                ::testing::ElementsAre("a", "b c", "a"));
  }
  EXPECT_THAT(read_labels(Folder().write("labels", "\0\0\x08\x01\0\0\0\x02\x07\xff"s), 2),
              ::testing::ElementsAre("7", "255"));
  EXPECT_THAT(error_of([] { read_labels(Folder().write("labels", "1\n2\n3\n"), 2); }),
              HasSubstr("3 labels for 2 rows"));
}

TEST(Idx, GivesScaledImagesGzippedOrNot) {
  for (const std::string& bytes : {kIdx, gzipped(kIdx)}) {
    const Dataset data = read_bytes(bytes);
    EXPECT_TRUE(is_close(data.rows.tensor(), torch::tensor({{0.0, 1.0}, {0.2, 0.4}}), 1e-7));
    EXPECT_THAT(data.image_shape, ::testing::ElementsAre(1, 2));
  }
  EXPECT_TRUE(read_bytes(kIdx, ReadOptions().scale(255))
                  .rows.tensor()
                  .equal(read_bytes(kIdx).rows.tensor()));
}

TEST(Npy, IsReadInEveryDtypeByteOrderAndLayout) {
  if (!python_has("numpy")) {
    GTEST_SKIP() << "Python has no NumPy";
  }
  const Folder folder;
  ASSERT_EQ(run_in(folder, python("io/write_arrays.py")).err, "");
  ASSERT_EQ(folder.names().size(), 48);
  for (const std::string& name : folder.names()) {
    EXPECT_TRUE(is_close(read_data(folder.path(name)).rows.tensor(),
                         torch::tensor({{1, 0, 0, 1, 1, 0}, {0, 0, 1, 0, 1, 0}}), 0))
        << name;
  }
}

TEST(Data, ComesBackExactlyFromBothFormats) {
  const Folder folder;
  const Tensor rows = torch::rand({7, 5}).pow(20);
  for (const std::string name : {"rows.npy", "rows.CSV"}) {
    write_data(rows, folder.path(name));
    EXPECT_TRUE(read_data(folder.path(name)).rows.tensor().equal(rows));
  }
  EXPECT_THAT(error_of([&] { write_data(rows, folder.path("rows.txt")); }),
              HasSubstr(".npy or .csv"));
}

TEST(Data, CutOffAnywhereIsRefused) {
  const Folder folder;
  write_data(kTable, folder.path("rows.npy"));
  for (const std::string& whole :
       {kIdx, gzipped(kIdx), gzipped("0,1\n1,0\n"), folder.read("rows.npy")}) {
    for (size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THAT(complaint_about(whole.substr(0, size)), HasSubstr("data: ")) << size;
    }
  }
  EXPECT_THAT(complaint_about(""), HasSubstr("is empty"));
  EXPECT_THAT(complaint_about("\0\0\x08\x03"s + std::string(12, '\xff')),
              HasSubstr("header promises"));
  EXPECT_THAT(error_of([&] { read_data(folder.path("absent")); }), HasSubstr("No such file"));
}

class RowSet : public torch::data::Dataset<RowSet> {
 public:
  explicit RowSet(Tensor rows) : rows_(std::move(rows)) {}
  torch::data::Example<> get(size_t index) override { return {rows_[index], torch::zeros({})}; }
  [[nodiscard]] std::optional<size_t> size() const override { return rows_.size(0); }

 private:
  Tensor rows_;
};

TEST(Data, ComesFromALoaderStackedOrNot) {
  using torch::data::samplers::SequentialSampler;
  const Tensor bits = random_bits({23, 3, 3});
  const Rows compact =
      Rows::from_loader(*torch::data::make_data_loader<SequentialSampler>(RowSet(bits), 5));
  EXPECT_TRUE(compact.tensor().equal(bits.flatten(1)));
  EXPECT_EQ(compact.stored().nbytes(), bits.numel());

  const Tensor mixed = torch::cat({bits, torch::rand({4, 3, 3})});
  const Rows rows = Rows::from_loader(*torch::data::make_data_loader<SequentialSampler>(
      RowSet(mixed).map(torch::data::transforms::Stack<>()), 5));
  DBM model(DBMOptions({9, 4}));
  Trainer(model, TrainOptions().epochs(2)).fit(rows);
  EXPECT_TRUE(rows.map(model).equal(model->forward(mixed)));
}

TEST(Pictures, AreAGridWithBorders) {
  const Folder folder;
  write_image_grid(torch::tensor({{1.0, 0.0}, {0.0, 1.0}}), folder.path("grid.png"), {1, 2});
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  ASSERT_TRUE(png_image_begin_read_from_file(&image, folder.path("grid.png").c_str()));
  const Tensor pixels = torch::empty({image.height, image.width}, torch::kByte);
  ASSERT_TRUE(png_image_finish_read(&image, nullptr, pixels.data_ptr(), 0, nullptr));
  EXPECT_EQ(pixels.size(0), 3);
  EXPECT_TRUE(is_close(pixels[1], torch::tensor({64, 255, 0, 64, 0, 255, 64}), 0));
  EXPECT_THAT(error_of([&] { write_image_grid(kTable, folder.path("grid.png")); }),
              HasSubstr("not pictures"));
}

}  // namespace
}  // namespace bndbm::testing
