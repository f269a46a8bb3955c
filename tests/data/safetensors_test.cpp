#include "data/safetensors.hpp"

#include <cmath>
#include <fstream>

#include "support/support.hpp"

namespace throng::testing {
namespace {

using Floats = std::vector<float>;

/// Loads a file as another program would write it.
TensorFile load_foreign(const std::string& header, const std::string& data) {
  const uint64_t size = header.size();
  const TempFolder folder;
  const Path path = folder.write("foreign", std::string(bytes_of(std::span(&size, 1))) + header + data);
  return TensorFile::load(path, "any", 1);
}

TensorFile load_tensor(const char* dtype, const char* shape, const std::string& data) {
  return load_foreign(
      fmt::format(R"({{"w":{{"dtype":"{}","shape":{},"data_offsets":[0,{}]}}}})", dtype, shape, data.size()),
      data);
}

Path save_sample(const TempFolder& folder) {
  TensorFile file;
  file.put_floats("weight", {2, 3}, Floats{1, 2, 3, 4, 5, -6.5F});
  file.put_floats("scalar", {}, Floats{7});
  file.put_floats("empty", {0, 4}, {});
  file.put_bytes("bytes", "abc");
  file.metadata["step"] = "12";
  file.save(folder / "sample", "policy", 2);
  return folder / "sample";
}

TEST(Safetensors, LoadsWhatItSaved) {
  const TempFolder folder;
  const TensorFile file = TensorFile::load(save_sample(folder), "policy", 2);
  EXPECT_EQ(file.floats("weight", {2, 3}), (Floats{1, 2, 3, 4, 5, -6.5F}));
  EXPECT_EQ(file.floats("scalar", {}), Floats{7});
  EXPECT_EQ(file.floats("empty", {0, 4}), Floats{});
  EXPECT_EQ(file.at("bytes").bytes, "abc");
  EXPECT_EQ(file.metadata_at("step"), "12");
  file.save(folder / "again", "policy", 2);
  EXPECT_EQ(read_bytes(folder / "again"), read_bytes(folder / "sample"));
}

TEST(Safetensors, ChecksKindAndFormat) {
  const TempFolder folder;
  const Path path = save_sample(folder);
  EXPECT_EQ(TensorFile::load(path, "policy", 3).tensors.size(), 4U);
  EXPECT_FAILS_WITH(TensorFile::load(path, "policy", 1), "format version 2, and this release reads up to 1");
  EXPECT_FAILS_WITH(TensorFile::load(path, "classifier", 2), "is of the kind \"policy\"");
}

TEST(Safetensors, NamesWhatIsMissingOrUnfit) {
  const TempFolder folder;
  TensorFile file = TensorFile::load(save_sample(folder), "policy", 2);
  EXPECT_FAILS_WITH(file.floats("weight", {3, 2}), "the shape [2, 3], and [3, 2] is needed");
  EXPECT_FAILS_WITH(file.floats("bias", {2}), "no tensor named bias");
  EXPECT_FAILS_WITH(file.floats("bytes", {3}), "is U8");
  EXPECT_FAILS_WITH(file.metadata_at("epoch"), "no epoch");
  EXPECT_FAILS_WITH(file.put_floats("w", {3}, Floats{1, 2}), "2 values for the shape [3]");
  EXPECT_FAILS_WITH(file.put_floats("w", {-1, -2}, Floats{1, 2}), "2 values for the shape [-1, -2]");
  for (const float value : {NAN, INFINITY}) {
    file.put_floats("w", {1}, Floats{value});
    EXPECT_FAILS_WITH(file.floats("w", {1}), "a NaN or an infinity");
  }
}

TEST(Safetensors, WidensHalfPrecision) {
  EXPECT_EQ(load_tensor("F16", "[2]", {"\x00\x3e\x01\x80", 4}).floats("w", {2}), (Floats{1.5F, -0x1p-24F}));
  EXPECT_EQ(load_tensor("BF16", "[2]", {"\xc0\x3f\x00\xc0", 4}).floats("w", {2}), (Floats{1.5F, -2.0F}));
}

TEST(Safetensors, CarriesTypesThatItDoesNotCompute) {
  EXPECT_EQ(load_tensor("BOOL", "[3]", "abc").at("w").bytes, "abc");
  EXPECT_EQ(load_tensor("F8_E4M3", "[3]", "abc").at("w").bytes, "abc");
  EXPECT_EQ(load_tensor("I64", "[]", "12345678").at("w").bytes, "12345678");
}

TEST(Safetensors, RefusesHeadersThatDoNotFitTheData) {
  EXPECT_FAILS_WITH(load_tensor("F32", "[1]", "12345"), "does not fit its shape");
  EXPECT_FAILS_WITH(load_tensor("U8", "[-2,-2]", "1234"), "does not fit its shape");
  EXPECT_FAILS_WITH(load_tensor("U8", "[4294967296,4294967296]", ""), "does not fit its shape");
  EXPECT_FAILS_WITH(load_tensor("text", "[1]", "1"), "does not fit its shape");
  for (const char* header : {"[]", "null", R"({"w":1})", R"({"__metadata__":{"a":1}})"}) {
    EXPECT_FAILS_WITH(load_foreign(header, ""), "damaged header");
  }
  const std::string entry = R"({"dtype":"U8","shape":[2],"data_offsets":[0,2]})";
  EXPECT_FAILS_WITH(load_foreign("{\"a\":" + entry + ",\"b\":" + entry + "}", "12"), "overlap");
}

TEST(Safetensors, NoticesEveryCutAndEveryChangeToWhatItHolds) {
  const TempFolder folder;
  const std::string bytes = read_bytes(save_sample(folder));
  const auto read_all = [&](const std::string& damaged) {
    // Not `write_atomically`: a thousand flushes would take seconds.
    std::ofstream(folder / "damaged", std::ios::binary) << damaged;
    const TensorFile file = TensorFile::load(folder / "damaged", "policy", 2);
    return std::tuple(file.floats("weight", {2, 3}), file.floats("scalar", {}), file.floats("empty", {0, 4}),
                      file.metadata_at("step"));
  };
  EXPECT_NO_THROW(read_all(bytes));
  for (size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_THROW(read_all(bytes.substr(0, i)), Error) << "cut at " << i;
    std::string changed = bytes;
    changed[i] ^= 4;
    EXPECT_THROW(read_all(changed), Error) << "changed at " << i << ": " << changed.substr(i, 20);
  }
}

}  // namespace
}  // namespace throng::testing
