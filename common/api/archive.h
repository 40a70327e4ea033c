// Saves an object field by field, and loads it again in the same process. The fields of a struct
// are found by Boost.PFR, so none can be forgotten.
#pragma once

#include <boost/pfr/core.hpp>
#include <cstdlib>
#include <cstring>
#include <expected>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "common/api/cached.h"
#include "common/api/meta.h"

namespace kferry::archive {

template <typename T, template <typename...> typename Template>
constexpr bool kIs = false;
template <typename... Args, template <typename...> typename Template>
constexpr bool kIs<Template<Args...>, Template> = true;

template <typename T>
void save(const T& value, std::string& out) {
  if constexpr (kIs<T, std::optional> || kIs<T, std::expected>) {
    save(value.has_value(), out);
    if (value) return save(*value, out);
    if constexpr (kIs<T, std::expected>) save(value.error(), out);
  } else if constexpr (std::is_same_v<T, std::string>) {
    save(static_cast<uint32_t>(value.size()), out);
    out += value;
  } else if constexpr (std::ranges::range<T>) {
    save(static_cast<uint32_t>(value.size()), out);
    for (const auto& each : value) save(each, out);
  } else if constexpr (kIs<T, std::pair>) {
    save(value.first, out);
    save(value.second, out);
  } else if constexpr (std::is_same_v<T, Json>) {
    save(value.is_null() ? std::string() : value.dump(), out);
  } else if constexpr (std::is_same_v<T, Conditions>) {
    save(value.all(), out);
  } else if constexpr (kIs<T, std::shared_ptr>) {
    // An object that has parts which others share is not idle.
    std::abort();
  } else if constexpr (std::is_aggregate_v<T>) {
    boost::pfr::for_each_field(value, [&](const auto& field) { save(field, out); });
  } else {
    static_assert(std::is_trivially_copyable_v<T>);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer is saved as its address.
    out.append(reinterpret_cast<const char*>(&value), sizeof(T));
  }
}

template <typename T>
T load(std::string_view& in) {
  if constexpr (kIs<T, std::optional>) {
    return load<bool>(in) ? T(load<typename T::value_type>(in)) : T();
  } else if constexpr (kIs<T, std::expected>) {
    return load<bool>(in) ? T(load<typename T::value_type>(in))
                          : T(std::unexpect, load<typename T::error_type>(in));
  } else if constexpr (std::is_same_v<T, std::string>) {
    const auto size = load<uint32_t>(in);
    return T(std::exchange(in, in.substr(size)).substr(0, size));
  } else if constexpr (std::ranges::range<T>) {
    T all;
    for (auto left = load<uint32_t>(in); left > 0; --left)
      all.insert(all.end(), load<typename T::value_type>(in));
    return all;
  } else if constexpr (kIs<T, std::pair>) {
    auto first = load<std::remove_const_t<typename T::first_type>>(in);
    return {std::move(first), load<typename T::second_type>(in)};
  } else if constexpr (std::is_same_v<T, Json>) {
    return Json::parse_own(load<std::string>(in));
  } else if constexpr (std::is_same_v<T, Conditions>) {
    return Conditions(load<std::vector<Condition>>(in));
  } else if constexpr (kIs<T, std::shared_ptr>) {
    std::abort();
  } else if constexpr (std::is_aggregate_v<T>) {
    T value{};
    boost::pfr::for_each_field(value,
                               [&]<typename Field>(Field& field) { field = load<Field>(in); });
    return value;
  } else {
    T value{};
    // NOLINTBEGIN(bugprone-sizeof-expression): as in save().
    std::memcpy(static_cast<void*>(&value), in.data(), sizeof(T));
    in.remove_prefix(sizeof(T));
    // NOLINTEND(bugprone-sizeof-expression)
    return value;
  }
}

template <typename T>
constexpr Archiver kOf{.save =
                           [](const void* object) {
                             std::string bytes;
                             save(*static_cast<const T*>(object), bytes);
                             return bytes;
                           },
                       .load = [](std::string_view bytes) -> std::shared_ptr<const void> {
                         return std::make_shared<const T>(load<T>(bytes));
                       }};

}  // namespace kferry::archive
