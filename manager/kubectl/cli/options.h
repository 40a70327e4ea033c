// What was typed on the command line.
#pragma once

#include <string>
#include <vector>

namespace kferry::kubectl {

struct Options {
  std::vector<std::string> arguments;
  std::vector<std::string> command;  // What follows "--".

  std::string kubeconfig;
  std::string context;
  std::string user;
  std::string token;
  std::string as_user;
  std::vector<std::string> as_groups;
  std::string ns;
  std::string system_namespace = "kueue-system";
  std::string request_timeout = "30s";

  bool all_namespaces = false;
  std::string selector;
  std::string output;
  bool mine = false;
  bool no_headers = false;
  bool watch = false;

  std::string pod;
  std::string container;
  bool all_containers = false;
  bool all_pods = false;
  bool follow = false;
  bool previous = false;
  bool timestamps = false;
  bool prefix = false;
  std::string tail = "-1";
  std::string since;
  std::string until;
  std::string by = "namespace";
  std::string pod_running_timeout = "0s";

  bool passes_input = false;
  bool tty = false;
  std::string address;
  std::string to;
  std::string filename;

  std::string worker_context;
  std::string worker_server;
  std::string worker_namespace = "kueue-system";
  std::string account = "kferry-hub";
  std::string add_to;
  std::string propagate;
  bool exec = false;
  bool overwrite = false;
  bool rotate = false;

  std::string port = "0";
  bool no_open = false;
  // Not a flag: the console reaches workers through the hub alone.
  bool hub_only = false;

  bool force = false;
  bool evict = true;
  bool yes = false;

  std::string dry_run = "none";
  bool wait = true;
  std::string timeout;

  bool wants_document() const {
    return output == "json" || output == "yaml" || output.starts_with("jsonpath=");
  }
  bool is_dry_run() const { return dry_run != "none"; }
  bool waits() const { return wait && !is_dry_run(); }
  // To follow what was done.
  std::string dry_run_remark() const {
    if (!is_dry_run()) return "";
    return dry_run == "server" ? " (server dry run)" : " (dry run)";
  }
};

}  // namespace kferry::kubectl
