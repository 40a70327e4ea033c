#include "common/base/text.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <cctype>
#include <charconv>

namespace kferry {
namespace {

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

struct Character {
  std::string_view bytes;
  std::optional<unsigned> code;  // Absent for a byte that starts no well-formed character.
};

Character first_character(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  unsigned code = 0;
  const auto lead = static_cast<unsigned char>(text.front());
  const bool can_lead = lead < 0x80 || (lead >= 0xC2 && lead <= 0xF4);
  if (!can_lead || !rapidjson::UTF8<>::Decode(stream, &code)) return {.bytes = text.substr(0, 1)};
  return {.bytes = text.substr(0, stream.Tell()), .code = code};
}

// Also those that end a line or change the direction of what follows.
bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || code == 0x061C || code == 0x200E ||
         code == 0x200F || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::optional<int64_t> parse_integer(std::string_view text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return {};
  return value;
}

std::string base64_encode(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  const int size = EVP_EncodeBlock(bytes_of(text), bytes_of(bytes), static_cast<int>(bytes.size()));
  text.resize(static_cast<size_t>(size));
  return text;
}

std::optional<std::string> base64_decode(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, [](unsigned char c) { return std::isspace(c) != 0; });
  const size_t padding = packed.size() - std::min(packed.find('='), packed.size());
  if (packed.size() % 4 != 0 || padding > 2 || (padding > 0 && packed.back() != '=')) return {};
  std::string bytes(packed.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(bytes_of(bytes), bytes_of(packed), static_cast<int>(packed.size())) < 0) {
    return {};
  }
  bytes.resize(bytes.size() - padding);
  return bytes;
}

std::string printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const auto [bytes, code] = first_character(text);
    if (code && !is_control(*code)) {
      safe += bytes;
    } else {
      for (const char c : bytes) safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
    text.remove_prefix(bytes.size());
  }
  return safe;
}

std::string bounded(std::string_view text, size_t limit) {
  constexpr std::string_view kCut = "...";
  const auto is_beyond_ascii = [](unsigned char each) { return each >= 0x80; };
  if (text.size() <= limit && std::ranges::count_if(text, is_beyond_ascii) == 0)
    return std::string(text);
  const size_t room = text.size() <= limit ? limit : limit - std::min(limit, kCut.size());
  std::string kept;
  while (!text.empty()) {
    const auto [bytes, code] = first_character(text);
    if (kept.size() + bytes.size() > room) return kept.append(kCut.substr(0, limit));
    kept += code ? bytes : "?";
    text.remove_prefix(bytes.size());
  }
  return kept;
}

std::string sha1_hex(std::string_view bytes) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  // Looking the algorithm up takes longer than a short text's digest.
  static const EVP_MD* const kSha1 = EVP_MD_fetch(nullptr, "SHA1", nullptr);
  EVP_Digest(bytes.data(), bytes.size(), digest.data(), nullptr, kSha1, nullptr);
  std::string hex;
  boost::algorithm::hex_lower(digest, std::back_inserter(hex));
  return hex;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::format("{}", fmt::join(parts, separator));
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

bool is_dns_name(std::string_view text) {
  const size_t dot = text.find('.');
  return is_dns_label(text.substr(0, dot)) &&
         (dot == std::string_view::npos || is_dns_name(text.substr(dot + 1)));
}

bool is_dns_label(std::string_view text) {
  return !text.empty() && text.size() <= 63 && text.front() != '-' && text.back() != '-' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

}  // namespace kferry
