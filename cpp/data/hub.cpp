#include "data/hub.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "data/folders.hpp"
#include "text/regex.hpp"

namespace throng {
namespace {

namespace fs = std::filesystem;

bool exists_quietly(const Path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// The Hub's clients expand a leading `~` themselves, so people set these variables with one.
Path folder_from_environment(const char* name) {
  const std::string value = from_environment(name);
  return value.starts_with("~/") ? from_environment("HOME") + value.substr(1) : value;
}

Path repository_folder(const std::string& name) {
  return hub_cache_folder() / ("models--" + Regex("/").replace_all(name, "--"));
}

Path snapshot_folder(const HubModel& model) {
  return repository_folder(model.name) / "snapshots" / model.commit;
}

bool is_cached(const HubModel& model) {
  return std::all_of(model.files.begin(), model.files.end(), [&](const HubModel::File& file) {
    return exists_quietly(snapshot_folder(model) / file.name);
  });
}

RemoteFile remote_file(const HubModel& model, const HubModel::File& file) {
  std::string endpoint = Regex("/+$").replace_all(from_environment("HF_ENDPOINT"), "");
  if (endpoint.empty()) endpoint = "https://huggingface.co";
  const std::string token = Regex(R"(\s+)").replace_all(from_environment("HF_TOKEN"), "");
  return {fmt::format("{}/{}/resolve/{}/{}", endpoint, model.name, model.commit, file.name), file.hash,
          token};
}

/// Makes `link` point to `blob`, atomically. File systems without links get a copy, as with the Hub's
/// clients.
void link_to_blob(const Path& link, const Path& blob) {
  const Path partial = partial_path(link);
  std::error_code error;
  fs::create_directories(link.parent_path(), error);
  fs::create_symlink(blob.lexically_relative(link.parent_path()), partial, error);
  if (!error) fs::rename(partial, link, error);
  if (!error) return;
  fs::remove(partial, error);
  write_atomically(link, read_bytes(blob));
}

FetchedFile fetch_file(const HubModel& model, const HubModel::File& file, const DownloadProgress& progress) {
  const Path link = snapshot_folder(model) / file.name;
  if (file_has_hash(link, file.hash)) return {link, FetchOutcome::kPresent};
  const Path blob = repository_folder(model.name) / "blobs" / file.hash;
  FetchOutcome outcome = FetchOutcome::kPresent;
  if (!file_has_hash(blob, file.hash)) {
    require(!Regex("(?i)^(1|on|yes|true)$").contains_match(from_environment("HF_HUB_OFFLINE")),
            "{} is missing or damaged, and HF_HUB_OFFLINE forbids downloading it", link.string());
    outcome = exists_quietly(link) ? FetchOutcome::kReplaced : FetchOutcome::kDownloaded;
    download(remote_file(model, file), blob, progress);
  }
  link_to_blob(link, blob);
  return {link, outcome};
}

}  // namespace

Path hub_cache_folder() {
  if (Path cache = folder_from_environment("HF_HUB_CACHE"); !cache.empty()) return cache;
  if (const Path home = folder_from_environment("HF_HOME"); !home.empty()) return home / "hub";
  return user_cache_folder("HF_HOME") / "huggingface" / "hub";
}

const HubModel& distilgpt2() {
  static const HubModel model{
      "distilbert/distilgpt2",
      "2290a62682d06624634c1f46a6ad5be0f47f38aa",
      {
          {"config.json", "fed02aafb76b46aa5da200966f9e42262e758023"},
          {"generation_config.json", "057e43033439e068b325f32af95dde9efc9552ae"},
          {"merges.txt", "226b0752cac7789c48f0cb3ec53eda48b7be36cc"},
          {"tokenizer.json", "4b988bccc9dc5adacd403c00b4704976196548f8"},
          {"tokenizer_config.json", "be4d21d94f3b4687e5a54d84bf6ab46ed0f8defd"},
          {"vocab.json", "1f1d9aaca301414e7f6c9396df506798ff4eb9a6"},
          {"model.safetensors", "e1ff18884359fe8beb795a5f414feb85a6ce3d929ad019c0d958c039d2b94a1b"},
      }};
  return model;
}

Path resolve_model(const std::string& model) {
  if (exists_quietly(model)) {
    require(fs::is_directory(model), "the model {} is a file; give the folder that holds config.json", model);
    return model;
  }
  require(Regex(R"(^\w[\w.-]*(/\w[\w.-]*)?$)").contains_match(model), "there is no model folder \"{}\"",
          model);

  const HubModel& pinned = distilgpt2();
  const bool is_pinned = model == pinned.name || model == "distilgpt2";
  if (is_pinned && is_cached(pinned)) return snapshot_folder(pinned);
  const Path repository = repository_folder(is_pinned ? pinned.name : model);
  if (exists_quietly(repository / "refs" / "main")) {
    const std::string commit = Regex(R"(\W)").replace_all(read_text(repository / "refs" / "main"), "");
    Path snapshot = repository / "snapshots" / commit;
    // Other clients fetch file by file, so a snapshot may hold a tokeniser and no weights.
    if (exists_quietly(snapshot / "config.json") && exists_quietly(snapshot / "model.safetensors"))
      return snapshot;
  }
  fail("the model {} is not a folder, and {} has no complete copy of it; to download it, run `{}`", model,
       hub_cache_folder().string(), is_pinned ? "throng data fetch distilgpt2" : "hf download " + model);
}

std::vector<FetchedFile> fetch_model(const HubModel& model, const DownloadProgress& progress) {
  std::vector<FetchedFile> fetched;
  fetched.reserve(model.files.size());
  for (const HubModel::File& file : model.files) fetched.push_back(fetch_file(model, file, progress));
  // Offline clients find a snapshot through this file. One that exists may name a later commit, and stays.
  const Path main = repository_folder(model.name) / "refs" / "main";
  if (!exists_quietly(main)) write_atomically(main, model.commit);
  return fetched;
}

}  // namespace throng
