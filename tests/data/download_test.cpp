#include "data/download.hpp"

#include "data/corpora.hpp"
#include "support/archives.hpp"
#include "support/http_server.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kBody = "the pinned contents";
const std::string kWhole = HttpServer::response(200, kBody);
const std::string kCut = kWhole.substr(0, kWhole.size() - 3);

TEST(Download, VerifiesEitherKindOfHashAndReportsProgress) {
  const TempFolder folder;
  const HttpServer server({kWhole, kWhole});
  for (const std::string& hash : {sha256(kBody), git_blob_id(kBody)}) {
    const Path path = folder / hash / "file";
    EXPECT_FALSE(file_has_hash(path, hash));
    int64_t missing = -1;
    download({server.url(), hash}, path, [&](const std::string& /*url*/, int64_t received, int64_t total) {
      missing = total - received;
    });
    EXPECT_EQ(read_bytes(path), kBody);
    EXPECT_TRUE(file_has_hash(path, hash));
    EXPECT_EQ(missing, 0);
  }
}

TEST(Download, TriesAgainAfterAPassingFault) {
  const TempFolder folder;
  const HttpServer server({HttpServer::response(503), kCut, kWhole});
  download({server.url(), sha256(kBody)}, folder / "file");
  EXPECT_EQ(read_bytes(folder / "file"), kBody);
}

TEST(Download, WritesNothingWhenItFails) {
  const TempFolder folder;
  const std::string endless = "HTTP/1.1 200 -\r\nContent-Length: 99999999999\r\n\r\nx";
  const HttpServer server({HttpServer::response(200, "a login page"), endless, kCut, kCut, kCut});
  const RemoteFile remote{server.url("/file"), sha256(kBody)};
  EXPECT_FAILS_WITH(download(remote, folder / "a/file"), "gave 12 bytes with the hash");
  EXPECT_FAILS_WITH(download(remote, folder / "a/file"), "too large");
  EXPECT_FAILS_WITH(download(remote, folder / "a/file"), "cannot download " + remote.url);
  EXPECT_FAILS_WITH(download(remote, folder / "a/file"), "404");
  EXPECT_EQ(server.requests().size(), 6U);
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(Download, RefusesAnUnwritablePlaceBeforeItStarts) {
  const TempFolder folder;
  const HttpServer server({kWhole});
  EXPECT_FAILS_WITH(download({server.url(), sha256(kBody)}, folder.write("file", "") / "a/b"),
                    "Not a directory");
  EXPECT_TRUE(server.requests().empty());
}

TEST(Download, SendsTheTokenToItsOwnHostAlone) {
  const TempFolder folder;
  const auto redirect = [](const std::string& to) {
    return HttpServer::response(302, "", "Location: " + to + "\r\n");
  };
  const HttpServer other({kWhole});
  const HttpServer own({redirect("/moved"), redirect(other.url("/file", "localhost"))});
  download({own.url(), sha256(kBody), "made-up-token"}, folder / "file");
  EXPECT_THAT(own.requests(), ::testing::Each(HasSubstr("Authorization: Bearer made-up-token")));
  EXPECT_EQ(own.requests().size(), 2U);
  EXPECT_THAT(other.requests(), ::testing::ElementsAre(Not(HasSubstr("made-up-token"))));
}

FetchOutcome fetch(const CorpusFile& file, const TempFolder& folder) {
  return fetch_corpus({file}, folder.path()).at(0).outcome;
}

TEST(Corpora, FetchesOnlyWhatIsMissingAndKeepsChangedFiles) {
  const TempFolder folder;
  const HttpServer server({kWhole, kWhole, kWhole});
  const CorpusFile file{"corpus/file", {server.url(), sha256(kBody)}};
  EXPECT_EQ(fetch(file, folder), FetchOutcome::kDownloaded);
  EXPECT_EQ(fetch(file, folder), FetchOutcome::kPresent);
  EXPECT_EQ(server.requests().size(), 1U);
  for (const char* edit : {"first edit", "second edit"}) {
    const Path path = folder.write("corpus/file", edit);
    EXPECT_EQ(fetch(file, folder), FetchOutcome::kReplaced);
    EXPECT_EQ(read_bytes(path), kBody);
  }
  EXPECT_EQ(read_bytes(folder / "corpus/file.bak"), "first edit");
  EXPECT_EQ(read_bytes(folder / "corpus/file.bak2"), "second edit");

  const Path path = folder.write("corpus/file", "third edit");
  EXPECT_FAILS_WITH(fetch(file, folder), "cannot be replaced");
  EXPECT_EQ(read_bytes(path), "third edit");
}

TEST(Corpora, KeepsAnotherEditionOfAnArchiveUnlessItIsDamaged) {
  const TempFolder folder;
  const HttpServer server({kWhole, kWhole});
  const CorpusFile file{"corpus.zip", {server.url(), sha256(kBody)}, "data.json"};
  const Path path = write_archive(folder / "corpus.zip", {{"data.json", std::string(5000, ' ')}});
  EXPECT_EQ(fetch(file, folder), FetchOutcome::kKept);
  fs::resize_file(path, 2000);
  EXPECT_EQ(fetch(file, folder), FetchOutcome::kReplaced);
  write_archive(path, {{"other.json", "{}"}});
  EXPECT_EQ(fetch(file, folder), FetchOutcome::kReplaced);
}

TEST(Corpora, ThePinsFitTheRealFiles) {
  SKIP_WITHOUT_DATA("restaurant");
  SKIP_WITHOUT_DATA("multiwoz21");
  SKIP_WITHOUT_DATA("convlab2");
  const HttpServer server({});
  std::vector<CorpusFile> files = restaurant_files();
  for (const CorpusFile& file : convlab2_files()) files.push_back(file);
  for (CorpusFile& file : files) file.remote.url = server.url();
  EXPECT_EQ(fetch_corpus(files, data_path()).size(), files.size());
  EXPECT_TRUE(server.requests().empty());
}

}  // namespace
}  // namespace throng::testing
