// Models from the Hugging Face Hub, kept in the cache layout that its own clients use, so that one
// download serves Throng and `transformers` alike.
#pragma once

#include <string>
#include <vector>

#include "data/download.hpp"

namespace throng {

/// The folder of a model: `model` itself if that is a folder, else the cached snapshot of the model with
/// that name, such as "distilbert/distilgpt2". It downloads nothing; the error says how to get the model.
Path resolve_model(const std::string& model);

/// `HF_HUB_CACHE`, else `hub` in `HF_HOME`, else `huggingface/hub` in the user's cache folder.
Path hub_cache_folder();

/// A model pinned to one commit.
struct HubModel {
  struct File {
    std::string name;
    std::string hash;  ///< The Hub's entity tag, which is a hash in one of the forms of `RemoteFile`.
  };

  std::string name;
  std::string commit;
  std::vector<File> files;
};

const HubModel& distilgpt2();

/// Brings the cache up to the pinned files, from `HF_ENDPOINT` and with `HF_TOKEN` where those are set.
/// Under `HF_HUB_OFFLINE`, a file that is not in the cache is an error.
std::vector<FetchedFile> fetch_model(const HubModel& model, const DownloadProgress& progress = {});

}  // namespace throng
