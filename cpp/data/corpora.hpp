// The corpora that `throng data fetch` puts in the data folder.
#pragma once

#include <string>
#include <vector>

#include "data/download.hpp"

namespace throng {

struct CorpusFile {
  Path path;  ///< Within the data folder.
  RemoteFile remote;
  /// For an archive of which other editions serve too: a member that those must hold, undamaged.
  std::string essential_member = {};
};

/// The restaurant testbed of Shi et al. (2019). Its goals are in MultiWOZ, which is therefore among these.
std::vector<CorpusFile> restaurant_files();
std::vector<CorpusFile> multiwoz21_files();
/// What pre-processing and scoring MultiWOZ take, the archive included.
std::vector<CorpusFile> multiwoz_eval_files();
/// What the multi-domain simulator takes, the archive included.
std::vector<CorpusFile> convlab2_files();

constexpr const char* kMappingFile = "multiwoz-eval/mapping.pair";
constexpr const char* kBookedDomainsFile = "multiwoz-eval/standard/booked_domains.json";
constexpr const char* kConvlabDevFile = "multiwoz21/upstream/val.json.zip";
constexpr const char* kConvlabTestFile = "multiwoz21/upstream/test.json.zip";

/// Downloads the files that are missing or differ. One that differs is kept beside the new one as `.bak`.
std::vector<FetchedFile> fetch_corpus(const std::vector<CorpusFile>& files, const Path& data_folder,
                                      const DownloadProgress& progress = {});

}  // namespace throng
