#include "elf_links.hpp"

#include <elf.h>

#include <cstring>
#include <fstream>

namespace qualify::host {
namespace {

// None if the file ends before them.
template <typename Record>
std::vector<Record> records_at(std::ifstream& file, std::uint64_t offset, std::uint64_t count) {
  constexpr std::uint64_t most_records = 4096;
  std::vector<Record> records(std::min(count, most_records));
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(records.data()),
            static_cast<std::streamsize>(records.size() * sizeof(Record)));
  return file.good() ? records : std::vector<Record>();
}

std::string text_at(std::ifstream& file, const std::vector<Elf64_Phdr>& segments,
                    std::uint64_t address) {
  std::string text;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
      file.seekg(static_cast<std::streamoff>(segment.p_offset + address - segment.p_vaddr));
      std::getline(file, text, '\0');
    }
  }
  return text;
}

}  // namespace

ElfLinks elf_links(const fs::path& file) {
  std::ifstream bytes(file, std::ios::binary);
  const auto header = records_at<Elf64_Ehdr>(bytes, 0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      header[0].e_ident[EI_CLASS] != ELFCLASS64) {
    return {};
  }
  const auto segments = records_at<Elf64_Phdr>(bytes, header[0].e_phoff, header[0].e_phnum);
  const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (dynamic == segments.end()) {
    return {};
  }
  const auto entries =
      records_at<Elf64_Dyn>(bytes, dynamic->p_offset, dynamic->p_filesz / sizeof(Elf64_Dyn));
  const auto strings = std::ranges::find(entries, DT_STRTAB, &Elf64_Dyn::d_tag);
  ElfLinks links;
  for (const Elf64_Dyn& entry : entries) {
    if (strings != entries.end() && (entry.d_tag == DT_NEEDED || entry.d_tag == DT_SONAME)) {
      (entry.d_tag == DT_NEEDED ? links.needed.emplace_back() : links.name) =
          text_at(bytes, segments, strings->d_un.d_ptr + entry.d_un.d_val);
    }
  }
  return links;
}

}  // namespace qualify::host
