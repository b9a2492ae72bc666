// What a forecast would have learnt, had it been on. The journal is too short for that, so it comes from the series.
#pragma once

#include "coordinator/history/past.h"

namespace tidewater::whatif {

// Of the pods' CPU, up to that time.
Result<std::map<ObjectRef, Forecast>> learn_from_series(const std::vector<history::Archive>& archives,
                                                        const std::vector<ObjectRef>& scalers, WallTime until);

}  // namespace tidewater::whatif
