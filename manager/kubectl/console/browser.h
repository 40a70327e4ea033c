// Opens an address in the user's browser without putting it on a command line, which every user of
// the machine can read. The browser gets a private file that leads on to it.
#pragma once

#include <filesystem>

#include "common/base/result.h"

namespace kferry::kubectl::console {

class BrowserLaunch {
 public:
  BrowserLaunch() = default;
  // Removes the file.
  ~BrowserLaunch();
  BrowserLaunch(const BrowserLaunch&) = delete;
  BrowserLaunch& operator=(const BrowserLaunch&) = delete;

  // With $BROWSER, or else xdg-open.
  Result<void> open(const std::string& address);

 private:
  std::filesystem::path folder_;
};

}  // namespace kferry::kubectl::console
