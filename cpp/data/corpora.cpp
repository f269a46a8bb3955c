#include "data/corpora.hpp"

#include "core/error.hpp"
#include "data/archive.hpp"

namespace throng {
namespace {

namespace fs = std::filesystem;

constexpr const char* kTestbedUrl =
    "https://raw.githubusercontent.com/wyshi/user-simulator/a9bd9a535bd1c06cb28260adb3380183fbfb385e/";
constexpr const char* kRoot = "";
constexpr const char* kCorpus = "data/multiwoz-master/data/multi-woz/";
constexpr const char* kUtilities = "simulator/multiwoz_utils/utils/";

struct UpstreamFile {
  const char* upstream_folder;
  const char* name;
  const char* sha256;
};

constexpr UpstreamFile kTestbedFiles[] = {
    {kCorpus, "restaurant_db.json", "71cbca7ee5678b0f7890eed64ea85086f31f46f88f4acf58542f37450856d034"},
    {kCorpus, "rest_OTGY.json", "aa1c0a80394e9272e1516999eef185e8a672910ac04e37cb72ed2d13252e2414"},
    {kCorpus, "usr_act_label.csv", "01ec3dd4cc226e93479556d5654d7baa0fc3dcc002f87f7b928b097728038744"},
    {kCorpus, "restaurant_non_delex_no_newline.csv",
     "e93d64d884b0c6e704f88b2513290e7d4ab3766470d8f2725f40ee7e8902755e"},
    {kCorpus, "nlu/train_no.csv", "4e9a81a75f74cb482c48d76b9058c62179c94a670fc768dac128bab2337da348"},
    {kCorpus, "nlu/valid_no.csv", "0edc2b89d91d1d0ffad51c43ddfecbebfff22976a36c9f7d4c77987f60ecf7c6"},
    {kCorpus, "nlu/test_no.csv", "4a45ba215255822a6893f20b1f306a4fa608b66dc02d0bbc054639c9645374da"},
    {kCorpus, "nlg/for_generator.csv", "b42cc9f0c13eb68432735149d3d3e37ca5cddd99d0b6c82ce6a448b6c9d3a4e8"},
    {kCorpus, "nlg/train_no.csv", "a75bd5e6e29408c3f7baa800ba51160f4421a466c810b8ab4cbab51f477a8eec"},
    {kCorpus, "nlg/valid_no.csv", "028ad5d8783080213520de8ca65d0ad4f13ebc1fba96bb1e2a68b79bc6245685"},
    {kCorpus, "nlg/test_no.csv", "9622cd9e3736fedecfbb6fb925f5ae3df1b501fd112de8abc8f14b9455ec3e03"},
    {kUtilities, "mapping.pair", "e2d45bf56398090c27c7559583017c19822a801eb8e28f8c5519678d868cb603"},
    {kRoot, "LICENSE", "c71d239df91726fc519c6eb72d318ec65820627232b2f796219e87dcf35d0ab4"},
};

constexpr const char* kConvlabUrl =
    "https://raw.githubusercontent.com/thu-coai/ConvLab-2/b014b81fcb1ff74f54681917eee39c14c87af3e5/";

constexpr UpstreamFile kConvlabFiles[] = {
    {"convlab2/nlg/template/multiwoz/", "manual_user_template_nlg.json",
     "e78c138cc522050659187da9794c53378ae115b4b527489300954adae2f54085"},
    {"convlab2/nlg/template/multiwoz/", "manual_system_template_nlg.json",
     "8f3d55194cc7a9ffba1010859ecb2e9d887ed56497ee2d1167f2a70bf7a4f124"},
    {"data/multiwoz/", "sys_da_voc.txt", "a0b76da8a191fec890dd946ff9e312a067b423e5d73a12755e9e9363208294dc"},
    {"data/multiwoz/", "usr_da_voc.txt", "8081b096974dcfcd9bd131336178e579f685c36dc076017e2c7c0a7c92ebd4a7"},
    {"data/multiwoz/", "value_dict.json", "3f9dec7c4f249c515f7843980b0ca1849b03188f1a0368d4d707f682e45e8557"},
    {"data/multiwoz/", "value_set.json", "18faef14273e30bf688dca8bcae0497e6128e0117216162683c3cc62c1220a7b"},
    {"data/multiwoz/", "db/attraction_db.json",
     "ac2486936c373917fd9ed1aa46d0e63f7dc6fae4667c80e62b643ac6051e9848"},
    {"data/multiwoz/", "db/hospital_db.json",
     "6b1c867e54fa1ca92b58036945819168ec4ac981da28a09d9dec0ed9d6185937"},
    {"data/multiwoz/", "db/police_db.json",
     "5282b151240e9e31682172c806722ee117da9e7a9fe701b00b77b98ae118bf6f"},
    {"data/multiwoz/", "db/taxi_db.json", "4305d9410d8674313ea1e227c3f9bfa5f15ff0bb2a4976d9ab8d656aa558ee23"},
    {"", "LICENSE", "c71d239df91726fc519c6eb72d318ec65820627232b2f796219e87dcf35d0ab4"},
};

/// The files of one repository, to go in `folder`, and then the MultiWOZ archive.
std::vector<CorpusFile> with_multiwoz(std::span<const UpstreamFile> upstream, const char* url,
                                      const char* folder) {
  std::vector<CorpusFile> files;
  for (const UpstreamFile& file : upstream) {
    files.push_back({Path(folder) / file.name,
                     {fmt::format("{}{}{}", url, file.upstream_folder, file.name), file.sha256}});
  }
  for (CorpusFile& file : multiwoz21_files()) files.push_back(std::move(file));
  return files;
}

bool is_another_edition(const Path& path, const CorpusFile& file) {
  if (file.essential_member.empty()) return false;
  try {
    return !read_archive_member(path, file.essential_member).empty();
  } catch (const Error&) {
    return false;
  }
}

bool has_gzipped_copy(const Path& path, const CorpusFile& file) {
  try {
    return sha256(read_unpacked_text(path.string() + ".gz")) == file.remote.hash;
  } catch (const Error&) {
    return false;
  }
}

/// Renames `path` to `.bak`, or to `.bak2` and so on where that is taken.
void set_aside(const Path& path) {
  Path backup = path.string() + ".bak";
  for (int count = 2; fs::exists(backup); ++count) backup = fmt::format("{}.bak{}", path.string(), count);
  fs::rename(path, backup);
}

FetchOutcome fetch_file(const CorpusFile& file, const Path& path, const DownloadProgress& progress) {
  if (file_has_hash(path, file.remote.hash)) return FetchOutcome::kPresent;
  std::error_code ignored;
  if (!fs::exists(path, ignored)) {
    if (has_gzipped_copy(path, file)) return FetchOutcome::kPresent;
    download(file.remote, path, progress);
    return FetchOutcome::kDownloaded;
  }
  if (is_another_edition(path, file)) return FetchOutcome::kKept;
  const Path fresh = partial_path(path);
  try {
    download(file.remote, fresh, progress);
  } catch (const Error& error) {
    fail("{} is damaged or was changed, and cannot be replaced: {}", path.string(), error.what());
  }
  set_aside(path);
  fs::rename(fresh, path);
  return FetchOutcome::kReplaced;
}

}  // namespace

std::vector<CorpusFile> restaurant_files() { return with_multiwoz(kTestbedFiles, kTestbedUrl, "restaurant"); }

std::vector<CorpusFile> convlab2_files() { return with_multiwoz(kConvlabFiles, kConvlabUrl, "convlab2"); }

std::vector<CorpusFile> multiwoz21_files() {
  const RemoteFile archive{
      "https://github.com/budzianowski/multiwoz/raw/fe0c8e65cfcd8462bd33c86e35f21addc84ca82b/data/"
      "MultiWOZ_2.1.zip",
      "c30d869f77e86fe2bf19245120e771f28cb32bfa"};
  return {{"multiwoz21/MultiWOZ_2.1.zip", archive, "MultiWOZ_2.1/data.json"}};
}

std::vector<CorpusFile> multiwoz_eval_files() {
  const std::string github = "https://raw.githubusercontent.com/";
  const std::string damd = github + "thu-spmi/damd-multiwoz/9b0456d7e590fb5de77ec81e967e8010487eeb56/";
  const std::string evaluator =
      github + "Tomiinek/MultiWOZ_Evaluation/7f19ee01ffd97652bfad5b067fce40704d9c9de2/";
  const std::string convlab = kConvlabUrl;
  std::vector<CorpusFile> files{{kMappingFile,
                                 {damd + "data/multi-woz/mapping.pair",
                                  "8df22172d7fab4ec0bd7f505746f00577025ae3f1c7f5374408157a5406c1bd6"}},
                                {kBookedDomainsFile,
                                 {evaluator + "mwzeval/data/booked_domains.json",
                                  "ba53d71927a84e1db4d6a3113c45bbfacba3b30c748d5ecbbbbbf5f3ab545ab1"}},
                                {kConvlabDevFile,
                                 {convlab + "data/multiwoz/val.json.zip",
                                  "25ddfd4d0b01304012b54e2d98caa038c91d95295c4b519cc721b9b616f506dc"}},
                                {kConvlabTestFile,
                                 {convlab + "data/multiwoz/test.json.zip",
                                  "438deb6ff5402cef5ff29cc0d5a10db818c1e9142727c1d631e71b563c66a5b4"}}};
  for (CorpusFile& file : multiwoz21_files()) files.push_back(std::move(file));
  return files;
}

std::vector<FetchedFile> fetch_corpus(const std::vector<CorpusFile>& files, const Path& data_folder,
                                      const DownloadProgress& progress) {
  std::vector<FetchedFile> fetched;
  for (const CorpusFile& file : files) {
    const Path path = data_folder / file.path;
    fetched.push_back({path, fetch_file(file, path, progress)});
  }
  return fetched;
}

}  // namespace throng
