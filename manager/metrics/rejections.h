// Sorts the workers' rejections, which the hub's record keeps in their own words, under a few
// fixed reasons.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace kferry::metrics {

std::vector<std::string_view> rejection_reasons();

// The reason, if the record's detail says that this worker has rejected the job.
std::optional<std::string_view> rejection_by(std::string_view worker, std::string_view detail);

}  // namespace kferry::metrics
