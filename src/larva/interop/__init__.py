"""Where Larva meets C: headers, bindings, explanations of calls, and helpers for llvmlite."""
