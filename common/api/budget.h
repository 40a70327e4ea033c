// A flavor's prices and a ClusterQueue's monthly budget.
#pragma once

#include "common/api/queues.h"

namespace kferry {

namespace annotation {
constexpr std::string_view kHourlyPrice = "kferry.io/hourly-price";
constexpr std::string_view kMonthlyBudget = "kferry.io/monthly-budget";
}  // namespace annotation

namespace condition {
constexpr std::string_view kWithinBudget = "WithinBudget";
}  // namespace condition

// In a budget, it stands for money, where other names stand for hours of their resources.
constexpr std::string_view kCost = "cost";
constexpr std::string_view kBudgetExhausted = "BudgetExhausted";

using Amounts = std::map<std::string, double, std::less<>>;

// Of an annotation such as "nvidia.com/gpu=2.5, cpu=0.03". Empty if there is none.
Result<Amounts> amounts_in(const Meta& object, std::string_view annotation);

// Empty unless it admits nothing new for that reason.
std::string why_over_budget(const ClusterQueue& queue);

}  // namespace kferry
