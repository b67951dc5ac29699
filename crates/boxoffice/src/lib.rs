//! Campaign budgets, fair locks, single-flight and throttles on Redis.
