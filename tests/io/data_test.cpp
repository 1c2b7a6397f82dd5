#include <png.h>
#include <zlib.h>

#include "src/io/records.h"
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

std::string gzipped(const std::string& bytes) {
  const Folder folder;
  gzFile file = gzopen(folder.path("packed").c_str(), "wb");
  gzwrite(file, bytes.data(), bytes.size());
  gzclose(file);
  return folder.read("packed");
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
    EXPECT_TRUE(is_close(read_bytes(text).rows, kTable, 0)) << text;
  }
}

TEST(Csv, TakesALabelColumnAndAScale) {
  const Dataset data = read_bytes("a,Kind,b,c\n0,cat,4,2\n4,\"dog, big\",1,0\n",
                                  ReadOptions().label_column("kind").scale(4));
  EXPECT_TRUE(data.rows.equal(kTable));
  EXPECT_THAT(data.columns, ::testing::ElementsAre("a", "b", "c"));
  EXPECT_THAT(data.labels, ::testing::ElementsAre("cat", "dog, big"));
}

TEST(Csv, NamesThePlaceOfWhatItCannotRead) {
  EXPECT_THAT(complaint_about("0,1,x\n1,0,1\n"), HasSubstr("line 1, column 3 holds 'x'"));
  EXPECT_THAT(complaint_about("x,0,1,1\n1,0,1,1\n"), HasSubstr("line 1, column 1 holds 'x'"));
  EXPECT_THAT(complaint_about("a,b\n0,1\n\n1,yes\n"), HasSubstr("line 4, column 2 holds 'yes'"));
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
  EXPECT_TRUE(read_bytes("0,,1\n1,NA,0\n").rows.select(1, 1).isnan().all().item<bool>());
}

TEST(Csv, WritesTextThatASpreadsheetDoesNotRun) {
  EXPECT_EQ(text_cell("=SUM(A1)"), "'=SUM(A1)");
  EXPECT_EQ(text_cell("a,\"b\""), "\"a,\"\"b\"\"\"");
  EXPECT_EQ(text_cell("-1"), "-1");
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
    EXPECT_TRUE(is_close(data.rows, torch::tensor({{0.0, 1.0}, {0.2, 0.4}}), 1e-7));
    EXPECT_THAT(data.image_shape, ::testing::ElementsAre(1, 2));
  }
  EXPECT_TRUE(read_bytes(kIdx, ReadOptions().scale(255)).rows.equal(read_bytes(kIdx).rows));
}

TEST(Npy, IsReadInEveryDtypeByteOrderAndLayout) {
  if (!python_has("numpy")) {
    GTEST_SKIP() << "Python has no NumPy";
  }
  const Folder folder;
  ASSERT_EQ(run_in(folder, python("io/write_arrays.py")).err, "");
  ASSERT_EQ(folder.names().size(), 48);
  for (const std::string& name : folder.names()) {
    EXPECT_TRUE(is_close(read_data(folder.path(name)).rows,
                         torch::tensor({{1, 0, 0, 1, 1, 0}, {0, 0, 1, 0, 1, 0}}), 0))
        << name;
  }
}

TEST(Data, ComesBackExactlyFromBothFormats) {
  const Folder folder;
  const Tensor rows = torch::rand({7, 5}).pow(20);
  for (const std::string name : {"rows.npy", "rows.CSV"}) {
    write_data(rows, folder.path(name));
    EXPECT_TRUE(read_data(folder.path(name)).rows.equal(rows));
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
