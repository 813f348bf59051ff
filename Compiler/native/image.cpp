#include "Compiler/native/native.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/BinaryFormat/ELF.h>

#include <cstring>

namespace ceria::compiler {
namespace {

namespace elf = llvm::ELF;

/// Lays out the sections of an object that LLVM has just made, and applies its relocations. Each
/// import gets a jump through a slot, which the loader fills.
class ImageLinker {
 public:
  ImageLinker(const std::string& object, Image& image) : object_(object), image_(image) {
    const auto header = read<elf::Elf64_Ehdr>(0, 0);
    for (std::size_t i = 0; i < header.e_shnum; ++i) {
      const auto& section = sections_.emplace_back(read<elf::Elf64_Shdr>(header.e_shoff, i));
      places_.push_back((section.sh_flags & elf::SHF_ALLOC) != 0 ? place_section(section) : 0);
      if (section.sh_type == elf::SHT_SYMTAB) {
        symbols_ = section;
      }
    }
    for (const elf::Elf64_Shdr& section : sections_) {
      if (section.sh_type == elf::SHT_RELA &&
          (sections_[section.sh_info].sh_flags & elf::SHF_ALLOC) != 0) {
        for (std::size_t i = 0; i < section.sh_size / sizeof(elf::Elf64_Rela); ++i) {
          relocate(read<elf::Elf64_Rela>(section.sh_offset, i), places_[section.sh_info]);
        }
      }
    }
  }

  /// The place of each symbol that the object defines.
  [[nodiscard]] llvm::StringMap<std::uint64_t> definitions() const {
    llvm::StringMap<std::uint64_t> found;
    for (std::size_t i = 0; i < symbols_.sh_size / sizeof(elf::Elf64_Sym); ++i) {
      const auto symbol = read<elf::Elf64_Sym>(symbols_.sh_offset, i);
      if (symbol.st_shndx != elf::SHN_UNDEF && symbol.st_shndx < places_.size()) {
        found[name_of(symbol)] = places_[symbol.st_shndx] + symbol.st_value;
      }
    }
    return found;
  }

 private:
  /// `jmp *slot(%rip)` and two bytes of padding, which the slot follows.
  static constexpr std::string_view jump{"\xff\x25\x02\x00\x00\x00\xcc\xcc", 8};

  template <class T>
  [[nodiscard]] T read(std::uint64_t table, std::size_t index) const {
    T entry{};
    std::memcpy(&entry, &object_.at(table + index * sizeof entry), sizeof entry);
    return entry;
  }

  template <class T>
  void write(std::uint64_t place, T value) {
    std::memcpy(&image_.bytes.at(place), &value, sizeof value);
  }

  [[nodiscard]] const char* name_of(const elf::Elf64_Sym& symbol) const {
    return &object_.at(sections_[symbols_.sh_link].sh_offset + symbol.st_name);
  }

  std::uint64_t append(std::string_view bytes, std::uint64_t size, std::uint64_t alignment) {
    const std::uint64_t place = llvm::alignTo(image_.bytes.size(), std::max(alignment, 1UL));
    if (!llvm::isInt<32>(place + size)) {
      throw NotTaken("the file's code and constants take more than 2 GiB");
    }
    image_.bytes.resize(place + size);
    image_.bytes.replace(place, bytes.size(), bytes);
    return place;
  }

  std::uint64_t place_section(const elf::Elf64_Shdr& section) {
    const std::uint64_t stored = section.sh_type == elf::SHT_NOBITS ? 0 : section.sh_size;
    return append(std::string_view(object_).substr(section.sh_offset, stored), section.sh_size,
                  section.sh_addralign);
  }

  std::uint64_t jump_to(llvm::StringRef name) {
    const auto [known, is_new] = jumps_.try_emplace(name, 0);
    if (is_new) {
      known->second = append(jump, jump.size() + sizeof(void*), sizeof(void*));
      name.consume_front(import_prefix);
      image_.imports.push_back({name.str(), known->second + jump.size()});
    }
    return known->second;
  }

  void relocate(const elf::Elf64_Rela& relocation, std::uint64_t section) {
    const auto symbol = read<elf::Elf64_Sym>(symbols_.sh_offset, relocation.getSymbol());
    const std::uint64_t place = section + relocation.r_offset;
    const std::uint64_t target = symbol.st_shndx == elf::SHN_UNDEF
                                     ? jump_to(name_of(symbol))
                                     : places_.at(symbol.st_shndx) + symbol.st_value;
    switch (relocation.getType()) {
      case elf::R_X86_64_PC32:
      case elf::R_X86_64_PLT32:
        write(place, static_cast<std::int32_t>(target + relocation.r_addend - place));
        break;
      case elf::R_X86_64_64:
        write(place, target + relocation.r_addend);
        image_.pointers.push_back(place);
        break;
      default:
        throw NotTaken("the code needs a relocation of type " +
                       std::to_string(relocation.getType()) + " for " + name_of(symbol));
    }
  }

  const std::string& object_;
  Image& image_;
  std::vector<elf::Elf64_Shdr> sections_;
  std::vector<std::uint64_t> places_;  ///< of the sections in the image
  elf::Elf64_Shdr symbols_{};
  llvm::StringMap<std::uint64_t> jumps_;
};

}  // namespace

void link_image(const std::vector<std::string>& objects, Result& result) {
  for (const std::string& object : objects) {
    const llvm::StringMap<std::uint64_t> places = ImageLinker(object, result.image).definitions();
    for (std::size_t i = 0; i < result.kernels.size(); ++i) {
      if (const auto place = places.find(kernel_symbol(i)); place != places.end()) {
        result.kernels[i].native.entry = place->second;
      }
    }
  }
}

}  // namespace ceria::compiler
