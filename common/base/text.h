// Encodings and bounds that keep users' text from being read as anything but text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace kferry {

std::optional<int64_t> parse_integer(std::string_view text);

std::string base64_encode(std::string_view bytes);
// White space is skipped, since editors fold long values.
std::optional<std::string> base64_decode(std::string_view text);

// Control characters and malformed UTF-8 written as escapes, for logs and terminals.
std::string printable(std::string_view text);

// At most `limit` bytes of well-formed UTF-8, ending in "..." if something was cut.
std::string bounded(std::string_view text, size_t limit);

std::string sha1_hex(std::string_view bytes);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::string lowercase(std::string_view text);
bool is_dns_label(std::string_view text);
// Labels joined by dots, as most objects are named.
bool is_dns_name(std::string_view text);

}  // namespace kferry
