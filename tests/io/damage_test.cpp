// Damaged models and checkpoints are refused, and files are replaced with care.
#include <torch/script.h>

#include "src/nn/description.h"
#include "src/storage/safetensors.h"
#include "tests/support/support.h"

namespace bndbm::testing {
namespace {

namespace fs = std::filesystem;

// The places in `file` of the bytes of the description and of each tensor.
std::vector<size_t> content_places(const std::string& file, const Stored& stored) {
  const size_t description = file.find("format_version");
  std::vector<size_t> places(file.find('}', file.find("schema", description)) - description);
  std::iota(places.begin(), places.end(), description);
  for (const auto& [name, tensor] : stored.tensors) {
    const size_t first = file.find(bytes_of(tensor));
    for (size_t index = 0; tensor.numel() > 1 && index < tensor.nbytes(); ++index) {
      places.push_back(first + index);
    }
  }
  return places;
}

TEST(Damage, OfOneBitIsRefusedInBothContainers) {
  const Folder folder;
  const DBM model = random_model({4, 3, 2});
  for (const char* name : {"model.pt", "model.safetensors"}) {
    save(model, folder.path(name));
    const std::string whole = folder.read(name);
    const std::vector<size_t> places = content_places(whole, store(*model, {}));
    for (int round = 0; round < 1000; ++round) {
      const size_t place = places[torch::randint(std::ssize(places), {}).item<int64_t>()];
      std::string bytes = whole;
      bytes.at(place) = static_cast<char>(bytes.at(place) ^ (1 << round % 8));
      ASSERT_THAT(error_of([&] { load(folder.write(name, bytes)); }),
                  ::testing::StartsWith(folder.path(name)))
          << place;
    }
  }
}

TEST(Damage, OfATorchScriptFileOfFormatOneIsRefused) {
  const Folder folder;
  fs::copy_file(BNDBM_TESTS "/io/fixtures/format1/rbm.pt", folder.path("model.pt"));
  std::string bytes = folder.read("model.pt");
  bytes.at(bytes.find(bytes_of(load(folder.path("model.pt"))->layers[1]->weight))) ^= 1;
  EXPECT_THAT(error_of([&] { load(folder.write("model.pt", bytes)); }),
              HasSubstr("checksum is wrong"));
}

TEST(Damage, ToATensorThatWasSavedAgainIsRefused) {
  const Folder folder;
  save(random_model({4, 3}), folder.path("model.pt"));
  torch::jit::Module script = torch::jit::load(folder.path("model.pt"));
  (*script.parameters().begin()).detach().add_(1);
  script.save(folder.path("model.pt"));
  EXPECT_THAT(error_of([&] { load(folder.path("model.pt")); }), HasSubstr("checksum is wrong"));
}

TEST(Damage, ThatHasTheRightChecksumIsCaughtByTheLimits) {
  const DBM model = trained_model(DBMOptions({9, 5, 3}));
  const auto complaint = [](const Stored& stored) {
    return error_of([&] { load(Folder().write("model", format_safetensors(stored))); });
  };
  for (const auto& [change, cause] : std::map<std::string, std::string>{
           {R"({"mean_field_steps": 2000000000})", "from 1 to 10000 mean-field steps"},
           {R"({"mean_field_steps": 2.5})", "not a whole number"},
           {R"({"sizes": [9, 5, 3.5]})", "not a whole number"},
           {R"({"epsilon": -1})", "epsilon above 0"},
           {R"({"schema": {"scale": 0}})", "expected a scale"},
           {R"({"schema": {"spellings": [[9, ["no", "yes"]]]}})", "no column 9"},
           {R"({"image_shape": [-3, -3]})", "does not have 9 pixels"},
           {R"({"format_version": 0})", "damaged"}}) {
    Json description = describe(*model);
    description.update(Json::parse(change));
    EXPECT_THAT(complaint(store(*model, description)), HasSubstr(cause));
  }
  for (const char* name : {"hidden2.norm.running_var", "hidden1.mean", "initialized"}) {
    Stored stored = store(*model, describe(*model));
    stored.tensors[name] = torch::full_like(stored.tensors[name], -0.5);
    EXPECT_THAT(complaint(stored), ::testing::AllOf(HasSubstr("damaged"), HasSubstr(name)));
  }
}

TEST(Damage, ToACheckpointsStepIsRefused) {
  const Folder folder;
  const auto run = [&] {
    const auto options = TrainOptions()
                             .epochs(9)
                             .checkpoint(CheckpointOptions(folder.path("run")).resume(true))
                             .should_stop([] { return true; });
    Trainer(DBM(DBMOptions({9, 4})), options).fit(bars_and_stripes(3));
  };
  run();
  const std::string whole = folder.read("run");
  const std::string done = R"(\"done\":)";
  (void)folder.write("run", std::string(whole).replace(whole.find(done) + done.size(), 1, "0"));
  EXPECT_THAT(error_of(run), HasSubstr("checksum is wrong"));
  for (const char* change :
       {R"({"done": -1})", R"({"done": 2})", R"({"done": 10, "steps": 10})", R"({"layer": 2})"}) {
    Stored stored = parse_safetensors(whole);
    Json description = Json::parse(stored.description);
    description.update(Json::parse(change));
    stored.description = description.dump();
    (void)folder.write("run", format_safetensors(stored));
    EXPECT_THAT(error_of(run), HasSubstr("damaged")) << change;
  }
}

TEST(Damage, IsSeenBeforeALongFileIsUnpacked) {
  const Folder folder;
  save(DBM(DBMOptions({2, 2})), folder.path("model.safetensors"));
  // The gzip data is cut off, which only a reader that went on to its end would complain of.
  const auto complaint = [&](const std::string& start) {
    const std::string packed = gzipped(start + std::string(8 << 20, '\0'));
    return error_of([&] { load(folder.write("model", packed.substr(0, packed.size() - 100))); });
  };
  EXPECT_THAT(complaint(""), HasSubstr("not a bndbm model"));
  EXPECT_THAT(complaint(folder.read("model.safetensors")),
              HasSubstr("longer than its header says"));
}

TEST(Writing, KeepsAModeAndRefusesAReadOnlyFile) {
  const Folder folder;
  const DBM model(DBMOptions({2, 2}));
  const std::string path = folder.write("model.pt", "old");
  fs::permissions(path, fs::perms::owner_read);
  EXPECT_THAT(error_of([&] { save(model, path); }), HasSubstr("read-only"));
  EXPECT_EQ(folder.read("model.pt"), "old");
  for (const int mode : {0600, 0664}) {
    fs::permissions(path, static_cast<fs::perms>(mode));
    save(model, path);
    EXPECT_EQ(fs::status(path).permissions(), static_cast<fs::perms>(mode));
  }
}

}  // namespace
}  // namespace bndbm::testing
