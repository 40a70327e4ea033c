// One value of the configuration file, which knows where it stood and so can explain a refusal.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "common/base/time.h"
#include "common/base/yaml.h"
#include "common/config/config.h"

namespace kferry {

// What reading a file has found wrong. Only the first error is kept.
struct ConfigFindings {
  std::optional<ConfigProblem> error;
  std::vector<std::string> warnings;
};

// A getter that meets the wrong type records an error and returns something harmless, so that
// callers need no checks of their own.
class ConfigValue {
 public:
  using Reader = std::function<void(const ConfigValue&)>;
  struct Field {
    std::string_view name;
    Reader read;
  };

  ConfigValue(const YamlDocument& document, ConfigFindings& findings)
      : document_(&document), findings_(&findings), json_(&document.root) {}

  // Hands each member that is not null to its field's reader. Any other key is an error.
  void fields(std::initializer_list<Field> known) const;
  std::vector<std::pair<std::string, ConfigValue>> entries() const;
  // For files that are not ours, whose other keys are none of our business.
  ConfigValue member(const std::string& key) const;
  std::vector<ConfigValue> items() const;

  const Json& json() const { return *json_; }
  std::string text() const;
  std::vector<std::string> texts() const;
  bool flag() const;
  int64_t integer(int64_t least, int64_t most) const;
  Duration duration() const;
  // The index of the choice that was made.
  size_t one_of(std::initializer_list<std::string_view> choices) const;

  void fail(std::string_view why) const;
  void warn(std::string_view why) const;

 private:
  ConfigValue child(const Json& json, std::string path) const;
  ConfigProblem located(std::string_view what) const;

  const YamlDocument* document_;
  ConfigFindings* findings_;
  const Json* json_;
  std::string path_;
};

using Value = const ConfigValue&;

// The reader of a list, from that of one item.
ConfigValue::Reader each_item(ConfigValue::Reader read);

// The reader of a key that only tunes Kueue's own workings.
void only_tunes(const ConfigValue& value);

}  // namespace kferry
