#include <sys/stat.h>

#include "fixture.hpp"

namespace qualify::host {
namespace {

class Hashing : public HostTest {
 protected:
  HashedFile hash(const std::string& name) const {
    return hash_files({path(name)}, {.cache = path("cache")}).front();
  }

  Words expand(const std::string& name) const {
    Words names;
    for (const auto& file : expand_files(path(name))) {
      names.push_back(file.lexically_relative(scratch.path()));
    }
    return names;
  }

  // Takes no disk space, and longer to read than a test may run.
  std::filesystem::path endless_file() const {
    std::filesystem::resize_file(scratch.write("endless", ""), std::uintmax_t{1} << 40);
    return path("endless");
  }
};

TEST_F(Hashing, KeepsTheOrderAndReadsALinkedFileOnce) {
  const std::string large(3'000'001, 'x');
  std::filesystem::create_symlink(scratch.write("large", large), path("link"));
  std::vector<std::pair<std::uint64_t, std::uint64_t>> reports;
  const auto files = hash_files(
      {scratch.write("abc", "abc"), path("large"), scratch.write("empty", ""), path("link")},
      {.progress = [&](auto done, auto total) { reports.emplace_back(done, total); }});
  EXPECT_EQ(files.at(0).identity.sha256,
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(files.at(1).identity, identity_of(large));
  EXPECT_EQ(files.at(2).identity, identity_of(""));
  EXPECT_EQ(files.at(3).identity, identity_of(large));
  EXPECT_EQ(files.at(3).path, path("link"));
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_THAT(reports.back(), testing::Pair(large.size() + 3, large.size() + 3));
}

TEST_F(Hashing, ReusesADigestUntilTheFileChangesHoweverSlyly) {
  const auto modified = std::filesystem::last_write_time(scratch.write("file", "aaaa"));
  EXPECT_FALSE(hash("file").reused);
  EXPECT_TRUE(hash("file").reused);
  EXPECT_EQ(hash("file").identity, identity_of("aaaa"));
  for (const char* bytes : {"bbbb", "cccc", "dddd"}) {
    std::filesystem::last_write_time(scratch.write("file", bytes), modified);
    EXPECT_EQ(hash("file").identity, identity_of(bytes));
  }
}

TEST_F(Hashing, IsUnharmedByADamagedOrUnwritableCache) {
  scratch.write("file", "aaaa");
  hash("file");
  std::string cache = read_file(path("cache"));
  cache[cache.size() - 2] = cache[cache.size() - 2] == '0' ? '1' : '0';
  for (const std::string& damaged : {cache, cache.substr(0, 70), std::string("\0", 1)}) {
    scratch.write("cache", damaged);
    EXPECT_EQ(hash("file").identity, identity_of("aaaa"));
    EXPECT_TRUE(hash("file").reused);
  }
  EXPECT_EQ(hash_files({path("file")}, {.cache = path("file/cache")}).front().identity,
            identity_of("aaaa"));
}

TEST_F(Hashing, StopsInsideAFileWhenCancelled) {
  std::uint64_t read = 0;
  const HashOptions options{.progress = [&](auto done, auto) { read = done; },
                            .cancelled = [&] { return read > 0; }};
  EXPECT_THROW(hash_files({endless_file()}, options), HashingCancelled);
}

TEST_F(Hashing, ReadsAgainAFileThatChangedDuringTheRead) {
  const auto shorten_once_begun = [&](std::uint64_t done, std::uint64_t total) {
    if (done > 0 && done < total && std::filesystem::file_size(path("endless")) == total) {
      std::filesystem::resize_file(path("endless"), 5);
    }
  };
  const auto files = hash_files({endless_file()}, {.progress = shorten_once_begun});
  EXPECT_EQ(files.front().identity, identity_of(std::string(5, '\0')));
}

TEST_F(Hashing, NamesAFileThatItCannotRead) {
  ::mkfifo(path("pipe").c_str(), 0600);
  EXPECT_THAT(error_of([&] { hash("absent"); }), HasSubstr("absent: No such file"));
  EXPECT_THAT(error_of([&] { hash("pipe"); }), HasSubstr("pipe: not a regular file"));
}

TEST_F(Hashing, CoversOurOwnExecutable) {
  EXPECT_EQ(own_executable().bytes, std::filesystem::file_size("/proc/self/exe"));
}

TEST_F(Hashing, ExpandsAFolderThroughLinksWithoutNoiseOrLoops) {
  for (const char* name : {"m/a", "m/sub/b", "m/.git/HEAD", "m/.cache/x", "m/run.log", "blob"}) {
    scratch.write(name, "");
  }
  std::filesystem::create_symlink("../blob", path("m/link"));
  std::filesystem::create_symlink("..", path("m/sub/loop"));
  std::filesystem::create_symlink("..", path("m/parent"));
  EXPECT_THAT(expand("m"), ElementsAre("m/a", "m/link", "m/sub/b"));
  std::filesystem::remove(path("blob"));
  EXPECT_THAT(error_of([&] { expand("m"); }), HasSubstr("m/link: No such file"));
}

TEST_F(Hashing, ExpandsNumberedShardsAndNamesAMissingOne) {
  scratch.write("m-00001-of-00003.gguf", "");
  scratch.write("m-00003-of-00003.gguf", "");
  for (const char* name : {"m-00001-of-00003.gguf", "."}) {
    EXPECT_THAT(error_of([&] { expand(name); }), HasSubstr("m-00002-of-00003.gguf is missing"));
  }
  scratch.write("m-00002-of-00003.gguf", "");
  EXPECT_THAT(expand("m-00001-of-00003.gguf"), SizeIs(3));

  scratch.write("z-00000-of-00002.safetensors", "");
  scratch.write("z-00001-of-00002.safetensors", "");
  EXPECT_THAT(expand("z-00001-of-00002.safetensors"), SizeIs(2));
}

TEST_F(Hashing, ExpandsAShardIndex) {
  const std::string index = "model.safetensors.index.json";
  scratch.write(index, R"({"weight_map": {"q": "a", "k": "a", "v": "b"}})");
  scratch.write("a", "");
  EXPECT_THAT(error_of([&] { expand(index); }), HasSubstr("/b is missing"));
  scratch.write("b", "");
  EXPECT_THAT(expand(index), ElementsAre("a", "b", index));
  scratch.write(index, "{}");
  EXPECT_THAT(error_of([&] { expand(index); }), HasSubstr("cannot read the shard index"));
}

}  // namespace
}  // namespace qualify::host
