#pragma once

#include "data/safetensors.hpp"
#include "dialogue/tables.hpp"

namespace throng::bench {

/// Adds a task's arrays under "task.", with a column for each field, for benchmarks/population/task.py.
void export_task(const TaskTables& task, TensorFile& file);

}  // namespace throng::bench
