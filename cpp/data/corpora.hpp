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

/// Downloads the files that are missing or differ. One that differs is kept beside the new one as `.bak`.
std::vector<FetchedFile> fetch_corpus(const std::vector<CorpusFile>& files, const Path& data_folder,
                                      const DownloadProgress& progress = {});

}  // namespace throng
