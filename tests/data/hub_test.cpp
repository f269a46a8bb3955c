#include "data/hub.hpp"

#include "support/http_server.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

class Hub : public ::testing::Test {
 public:
  Hub() {
    for (const char* name : {"HF_HOME", "HF_TOKEN", "HF_HUB_OFFLINE"}) environment.set(name, std::nullopt);
    environment.set("HF_HUB_CACHE", cache.path().string());
    environment.set("HF_ENDPOINT", server.url("/"));
  }

  [[nodiscard]] FetchOutcome fetch_weights() const { return fetch_model(model).at(1).outcome; }

  TempFolder cache;
  HttpServer server{{HttpServer::response(200, "{}"), HttpServer::response(200, "weights"),
                     HttpServer::response(200, "weights")}};
  ScopedEnvironment environment;
  HubModel model{
      "owner/tiny", "c0ffee", {{"config.json", git_blob_id("{}")}, {"model.safetensors", sha256("weights")}}};
  Path repository = cache / "models--owner--tiny";
  Path weights = repository / "snapshots/c0ffee/model.safetensors";
};

TEST_F(Hub, FindsTheCacheAsTheHubsClientsDo) {
  environment.set("HOME", "/home/a");
  environment.set("XDG_CACHE_HOME", "/xdg");
  environment.set("HF_HOME", "~/hf");
  EXPECT_EQ(hub_cache_folder(), cache.path());
  environment.set("HF_HUB_CACHE", std::nullopt);
  EXPECT_EQ(hub_cache_folder(), "/home/a/hf/hub");
  environment.set("HF_HOME", std::nullopt);
  EXPECT_EQ(hub_cache_folder(), "/xdg/huggingface/hub");
  environment.set("XDG_CACHE_HOME", std::nullopt);
  EXPECT_EQ(hub_cache_folder(), "/home/a/.cache/huggingface/hub");
}

TEST_F(Hub, FetchesIntoTheUsualLayoutOnce) {
  EXPECT_EQ(fetch_weights(), FetchOutcome::kDownloaded);
  EXPECT_EQ(fetch_weights(), FetchOutcome::kPresent);
  ASSERT_EQ(server.requests().size(), 2U);
  EXPECT_THAT(server.requests()[0], HasSubstr("GET /owner/tiny/resolve/c0ffee/config.json "));
  EXPECT_THAT(server.requests()[0], Not(HasSubstr("Authorization")));
  EXPECT_EQ(fs::read_symlink(weights), "../../blobs/" + sha256("weights"));
  EXPECT_EQ(read_bytes(repository / "refs/main"), "c0ffee");
  EXPECT_EQ(read_bytes(resolve_model("owner/tiny") / "model.safetensors"), "weights");
}

TEST_F(Hub, MendsADamagedCacheAndLeavesALaterCommitCurrent) {
  write_atomically(repository / "refs/main", "later");
  EXPECT_EQ(fetch_weights(), FetchOutcome::kDownloaded);
  fs::remove(weights);
  EXPECT_EQ(fetch_weights(), FetchOutcome::kPresent);
  fs::resize_file(weights, 3);
  EXPECT_EQ(fetch_weights(), FetchOutcome::kReplaced);
  EXPECT_EQ(read_bytes(weights), "weights");
  EXPECT_EQ(read_bytes(repository / "refs/main"), "later");
}

TEST_F(Hub, HonoursOfflineModeAndTheToken) {
  environment.set("HF_HUB_OFFLINE", "True");
  EXPECT_FAILS_WITH(fetch_weights(), "HF_HUB_OFFLINE forbids");
  EXPECT_TRUE(server.requests().empty());
  environment.set("HF_HUB_OFFLINE", "0");
  environment.set("HF_TOKEN", "made-up-token\n");
  EXPECT_EQ(fetch_weights(), FetchOutcome::kDownloaded);
  EXPECT_THAT(server.requests().at(0), HasSubstr("Authorization: Bearer made-up-token\r\n"));
  environment.set("HF_HUB_OFFLINE", "1");
  EXPECT_EQ(fetch_weights(), FetchOutcome::kPresent);
}

TEST_F(Hub, ResolvesFoldersAndSaysHowToGetWhatIsMissing) {
  EXPECT_EQ(resolve_model(cache.path().string()), cache.path());
  EXPECT_FAILS_WITH(resolve_model(cache.write("config.json", "{}").string()), "is a file");
  for (const char* folder : {"", "../none", "/none", "a/b/c"}) {
    EXPECT_FAILS_WITH(resolve_model(folder), "there is no model folder");
  }
  EXPECT_FAILS_WITH(resolve_model("distilgpt2"), "throng data fetch distilgpt2");
  write_atomically(repository / "refs/main", "c0ffee");
  write_atomically(weights.parent_path() / "config.json", "{}");
  EXPECT_FAILS_WITH(resolve_model("owner/tiny"), "hf download owner/tiny");
  EXPECT_TRUE(server.requests().empty());
}

TEST_F(Hub, ResolvesDistilGpt2ToItsPinnedCommit) {
  const Path snapshot = cache / "models--distilbert--distilgpt2/snapshots" / distilgpt2().commit;
  for (const HubModel::File& file : distilgpt2().files) write_atomically(snapshot / file.name, "");
  EXPECT_EQ(resolve_model("distilbert/distilgpt2"), snapshot);
  EXPECT_EQ(resolve_model("distilgpt2"), snapshot);
}

}  // namespace
}  // namespace throng::testing
