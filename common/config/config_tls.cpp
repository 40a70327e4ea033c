// The block `tls`, which has Go's names for things.
#include "common/config/config_blocks.h"

namespace kferry {

void read_tls(Value block, TlsConfig& config) {
  const auto read_version = [&](Value v) {
    config.only_1_3 = v.json() != Json("") && v.one_of({"VersionTLS12", "VersionTLS13"}) == 1;
  };
  const auto add_suite = [&](Value v) {
    // Go has these two under a second name.
    config.cipher_suites.push_back(v.text() + (v.text().ends_with("POLY1305") ? "_SHA256" : ""));
  };
  const auto add_curve = [&](Value v) {
    static const std::map<int64_t, std::string> kByNumber{
        {23, "P-256"}, {24, "P-384"}, {25, "P-521"}, {29, "X25519"}};
    if (const auto found = kByNumber.find(v.integer(0, UINT16_MAX)); found != kByNumber.end()) {
      config.curves.push_back(found->second);
    } else {
      v.fail("expected 23 (P-256), 24 (P-384), 25 (P-521) or 29 (X25519)");
    }
  };
  block.fields({{"minVersion", read_version},
                {"cipherSuites", each_item(add_suite)},
                {"curvePreferences", each_item(add_curve)}});
}

}  // namespace kferry
