#include "src/nn/conv/intake.h"
#include "src/storage/file.h"
#include "tests/support/gratings.h"
#include "tests/support/process.h"

namespace bndbm::testing {
namespace {

using ::testing::ElementsAre;

TEST(ImageFiles, LookAsPillowShowsThem) {
  if (!python_has("PIL")) {
    GTEST_SKIP() << "Python has no Pillow";
  }
  const Folder folder;
  const Outcome outcome = run_in(folder, python("io/write_images.py"));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Dataset data = read_images(folder.path("pictures"));
  ASSERT_EQ(data.images.size(), 30);
  for (int64_t number = 0; number < data.images.size(); ++number) {
    const std::string& name = data.row_names[number];
    const Tensor image = data.images.read(number);
    const Tensor shown = read_images(folder.path("shown/" + name + ".npy")).images.read(0);
    EXPECT_TRUE(data.images.shapes()[number].equal(torch::tensor(image.sizes()))) << name;
    EXPECT_TRUE(is_close(image.expand({3, -1, -1}).to(torch::kFloat), shown.to(torch::kFloat), 1))
        << name;
  }
  // A large one is shrunk as it is decoded, and comes to the same at the model's size.
  for (const std::string name : {"large.jpg", "large.png"}) {
    const Images large = read_images(folder.path(name)).images;
    const auto options = ConvOptions(3, 3).pixels(240);
    EXPECT_LT(large.read(0, options.pixels()).numel(), large.read(0).numel() / 50);
    EXPECT_TRUE(is_close(conv::read_maps(options, large, torch::arange(1), torch::kFloat)[0],
                         conv::as_maps(options, large.read(0).unsqueeze(0), torch::kFloat), 0.01));
  }
  const std::string jpeg = folder.read("large.jpg");
  const Images cut = read_images(folder.write("cut.jpg", jpeg.substr(0, jpeg.size() / 2))).images;
  EXPECT_THAT(error_of([&] { (void)cut.read(0); }), HasSubstr("cut.jpg: the image is damaged"));
}

TEST(ImageFiles, InAFolderAreListedWithTheirLabelsAndStrays) {
  const Folder folder;
  const Tensor images = gratings(4);
  write_png(folder, "set/dogs/old/b.png", images[1]);
  write_png(folder, "set/cats/z.PNG", images[0]);
  write_png(folder, "elsewhere/c.png", images[3]);
  write_png(folder, "set/loose.png", images[2].slice(0, 0, 1).slice(2, 0, 5));
  write_png(folder, "set/.cache/thumbnail.png", images[0]);
  for (const char* name : {"set/cats/._z.png", "set/notes.txt", "set/cats/moving.gif"}) {
    (void)folder.write(name, "something else");
  }
  std::filesystem::create_directory_symlink(folder.path("elsewhere"), folder.path("set/owls"));
  std::filesystem::create_directory_symlink(folder.path("set"), folder.path("set/dogs/all"));
  const Dataset data = read_images(folder.path("set"));
  EXPECT_THAT(data.row_names,
              ElementsAre("cats/z.PNG", "dogs/old/b.png", "loose.png", "owls/c.png"));
  EXPECT_THAT(data.labels, ElementsAre("cats", "dogs", "", "owls"));
  EXPECT_EQ(data.report.stray_files, 5);
  EXPECT_THAT(data.report.warnings, ElementsAre(HasSubstr("1, such as 'cats/moving.gif'")));
  EXPECT_TRUE(data.images.read(3).equal(images[3]));
  EXPECT_THAT(data.images.read(2).sizes(), ElementsAre(1, 12, 5));
  EXPECT_THAT(error_of([&] { read_data(folder.path("set")); }),
              ::testing::AllOf(HasSubstr("'loose.png' has 5 x 12 pixels"), HasSubstr("--patch")));
  write_png(folder, "set/caf\xE9/d.png", images[0]);
  EXPECT_THAT(error_of([&] { labels_for(read_images(folder.path("set")), {}); }),
              HasSubstr("rename that subfolder"));
  std::filesystem::create_directory(folder.path("none"));
  EXPECT_THAT(error_of([&] { read_images(folder.path("none")); }), HasSubstr("no PNG or JPEG"));
}

TEST(ImageFiles, OfOneSizeAreAlsoRows) {
  const Folder folder;
  const Tensor images = gratings(2, 3, 4);
  for (const int64_t number : {0, 1}) {
    write_png(folder, c10::str("colour/", number, ".png"), images[number]);
    write_png(folder, c10::str("grey/", number, ".png"), images[number].slice(0, 0, 1));
  }
  EXPECT_TRUE(is_close(read_data(folder.path("colour")).rows.tensor(),
                       images.permute({0, 2, 3, 1}).flatten(1) / 255, 1e-7));
  const Dataset grey = read_training_data(folder.path("grey"));
  EXPECT_TRUE(is_close(grey.rows.tensor(), images.select(1, 0).flatten(1) / 255, 1e-7));
  const DBM model(dbm_options_for(grey, {2}));
  EXPECT_THAT(model->options.image_shape(), ElementsAre(3, 4));
  EXPECT_THAT(read_inputs(model, folder.path("colour")).report.warnings,
              ElementsAre(HasSubstr("made grey")));
  write_png(folder, "turned.png", images[0].transpose(1, 2));
  EXPECT_THAT(error_of([&] { read_inputs(model, folder.path("turned.png")); }),
              HasSubstr("the model takes 4 x 3"));
}

TEST(ImageFiles, ThatAreDamagedOrHugeAreNamed) {
  const Folder folder;
  write_png(folder, "set/good.png", gratings(1)[0]);
  const std::string png = folder.read("set/good.png");
  const auto complaint = [&](const std::string& bytes) {
    (void)folder.write("set/bad.png", bytes);
    return error_of([&] { (void)read_images(folder.path("set")).images.read(0); });
  };
  EXPECT_THAT(complaint(png.substr(0, png.size() / 2)), HasSubstr("bad.png: the image is damaged"));
  EXPECT_THAT(complaint("<html>"), HasSubstr("bad.png: its content is neither PNG nor JPEG"));
  EXPECT_THAT(complaint(""), HasSubstr("bad.png: the file is empty"));
  // A header of 65,536 x 65,536 pixels, with its checksum.
  std::string huge = std::string(png).replace(16, 8, std::string("\0\1\0\0\0\1\0\0", 8));
  const uint32_t sum = checksum(std::string_view(huge).substr(12, 17));
  for (int byte = 0; byte < 4; ++byte) {
    huge[29 + byte] = static_cast<char>(sum >> (24 - 8 * byte));
  }
  EXPECT_THAT(complaint(huge), HasSubstr("bad.png: its 65536 x 65536 pixels pass the limit"));
}

TEST(ImageArrays, HaveTheirChannelsFirstOrLast) {
  const Folder folder;
  const Tensor images = gratings(2, 5, 7);
  const auto second = [&](const Tensor& array) {
    write_npy(folder, "images.npy", array);
    return read_images(folder.path("images.npy")).images.read(1);
  };
  EXPECT_TRUE(second(images).equal(images[1]));
  EXPECT_TRUE(second(images.permute({0, 2, 3, 1})).equal(images[1]));
  EXPECT_TRUE(second(images.select(1, 0)).equal(images[1].slice(0, 0, 1)));
  EXPECT_THAT(error_of([&] { second(images.slice(3, 0, 3)); }), HasSubstr("first or last"));
  EXPECT_THAT(error_of([&] { second(images.flatten(1)); }), HasSubstr("not pictures"));
}

}  // namespace
}  // namespace bndbm::testing
